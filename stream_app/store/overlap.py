"""Many reads at once. While ingest keeps Redis busy, each read waits for every writer's script."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

AT_ONCE = 16

_threads = ThreadPoolExecutor(AT_ONCE, "read")  # kept, since starting one waits for a turn on a busy machine


def read_each[K, T](read: Callable[[K], T], keys: Sequence[K]) -> Iterator[tuple[K, T]]:
    """Each key with what `read` returns for it."""
    return zip(keys, _threads.map(read, keys, buffersize=AT_ONCE), strict=True)


def scan_each[K, T](scan: Callable[[K], Iterator[T]], keys: Iterable[K]) -> Iterator[tuple[K, T]]:
    """Every page of each key's scan, with that key. No scan runs more than a page ahead of the caller.

    `scan` must be lazy, as a generator is: only what it does for a page is done at the same time as the others.
    """

    def next_page(pages: Iterator[T]) -> list[T]:
        return list(islice(pages, 1))

    waiting = ((key, scan(key)) for key in keys)
    unfinished: list[tuple[K, Iterator[T]]] = []
    while scans := [*unfinished, *islice(waiting, AT_ONCE - len(unfinished))]:
        found = list(_threads.map(next_page, [pages for _, pages in scans]))
        unfinished = [each for each, page in zip(scans, found, strict=True) if page]
        for (key, _), page in zip(scans, found, strict=True):
            if page:
                yield key, page[0]
