"""Makes the allocators give back what a worker has freed. Otherwise it stays as large as all its peaks together."""

import ctypes
import os
import sys

# As in glibc's malloc.h
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
M_ARENA_MAX = -8
KEPT_BYTES = 32 * 2**20
_glibc = ctypes.CDLL(None) if sys.platform == "linux" else None


def tune_allocators() -> None:
    """Call it before Polars is imported."""
    os.environ.setdefault("_RJEM_MALLOC_CONF", "background_thread:true")  # else its idle threads free nothing
    if _glibc:
        _glibc.mallopt(M_ARENA_MAX, 1)  # so that one thread can use what another has freed
        # Until the next release, a batch reuses the last one's pages. Fresh ones cost a tenth of the worker's time.
        _glibc.mallopt(M_MMAP_THRESHOLD, KEPT_BYTES)
        _glibc.mallopt(M_TRIM_THRESHOLD, 8 * KEPT_BYTES)


def release_free_memory() -> None:
    if _glibc:
        _glibc.malloc_trim(0)
