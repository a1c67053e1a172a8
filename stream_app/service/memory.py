"""Makes the allocators give back what a worker has freed. Otherwise it stays as large as all its peaks together."""

import ctypes
import os
import sys

M_ARENA_MAX = -8  # as in glibc's malloc.h
_glibc = ctypes.CDLL(None) if sys.platform == "linux" else None


def tune_allocators() -> None:
    """Call it before Polars is imported."""
    os.environ.setdefault("_RJEM_MALLOC_CONF", "background_thread:true")  # else its idle threads free nothing
    if _glibc:
        _glibc.mallopt(M_ARENA_MAX, 1)  # so that one thread can use what another has freed


def release_free_memory() -> None:
    if _glibc:
        _glibc.malloc_trim(0)
