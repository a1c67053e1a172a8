"""This process's copies of whole rankings. They spare Redis, and keep a version readable after Redis has freed it."""

import asyncio
from collections.abc import Callable
from functools import partial

from stream_app.store.listing import Listing
from stream_app.store.whole_ranking import CopiedRanking, UnpackedRanking, WholeRanking
from stream_app.web.cache import READS_AT_ONCE, Cache, in_thread

COPIED_BYTES = 256 * 2**20
HELD_BYTES = 128 * 2**20
UNPACKED_ITEMS = 4_000_000  # about 50 bytes each
UNPACKED_SECONDS = 10


class Copies:
    """A copy is made in the background. Until it is there, each read takes just what it needs from Redis."""

    def __init__(self, seconds: float, held_seconds: float) -> None:
        self._copied: Cache[CopiedRanking] = Cache(seconds, COPIED_BYTES, lambda whole: whole.size + 1000)
        self._held: Cache[CopiedRanking] = Cache(held_seconds, HELD_BYTES, lambda whole: whole.size + 1000)
        self._unpacked: Cache[UnpackedRanking] = Cache(
            UNPACKED_SECONDS, UNPACKED_ITEMS, lambda whole: whole.header.items + 100
        )
        self._turns = asyncio.Semaphore(READS_AT_ONCE)

    def keep(self, whole: WholeRanking) -> CopiedRanking | None:
        """The copy, if it is there yet."""
        return self._held.held.get(whole.header) or self._copied.keep(whole.header, partial(CopiedRanking, whole))

    def hold(self, whole: WholeRanking) -> None:
        """Keep it for longer, and apart from the copies that each new version pushes out."""
        if copy := self.keep(whole):
            self._held.held[whole.header] = copy

    async def read_rows[T](self, listing: Listing, read: Callable[[Listing], T]) -> T:
        """For neighbouring rows, which lie in a few compressed pages."""
        return await self._read(listing, listing.whole and self.keep(listing.whole), read)

    async def read_items[T](self, listing: Listing, read: Callable[[Listing], T]) -> T:
        """For items from all over the board."""
        if listing.whole is None:
            return read(listing)
        source = self._copied.held.get(listing.whole.header, listing.whole)
        return await self._read(listing, self._unpacked.keep(source.header, partial(UnpackedRanking, source)), read)

    async def _read[T](self, listing: Listing, in_memory: WholeRanking | None, read: Callable[[Listing], T]) -> T:
        if in_memory:
            return read(listing.reading(in_memory))
        async with self._turns:
            return await in_thread(partial(read, listing))
