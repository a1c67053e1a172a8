"""Blocking reads, shared among requests, so that the load on Redis does not grow with the readers."""

import asyncio
from collections.abc import Callable, Hashable
from contextlib import suppress

from cachetools import TTLCache

from stream_app.threads import in_daemon_thread

READS_AT_ONCE = 4  # for each cache


async def in_thread[T](call: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but on a daemon thread: a slow read must not hold up the process's exit."""
    return await asyncio.wrap_future(in_daemon_thread(call, "web-read"))


class Cache[T]:
    """Keeps answers for `seconds`, up to a total `weigh` of `capacity`. Those who ask at once share one read."""

    def __init__(self, seconds: float, capacity: int = 1, weigh: Callable[[T], int] = lambda _: 1) -> None:
        self.held: TTLCache[Hashable, T] = TTLCache(capacity, seconds, getsizeof=lambda v: min(weigh(v), capacity))
        self._reading: dict[Hashable, asyncio.Task[T]] = {}

    async def get(self, key: Hashable, read: Callable[[], T]) -> T:
        with suppress(KeyError):
            return self.held[key]
        while key not in self._reading and len(self._reading) >= READS_AT_ONCE:
            await asyncio.wait(self._reading.values(), return_when=asyncio.FIRST_COMPLETED)
        return await asyncio.shield(self._start(key, read))

    def keep(self, key: Hashable, read: Callable[[], T]) -> T | None:
        """The answer, now kept for `seconds` more. If it is not here, this only starts reading it."""
        if (answer := self.held.get(key)) is not None:
            self.held[key] = answer
        elif len(self._reading) < READS_AT_ONCE:
            self._start(key, read)
        return answer

    def _start(self, key: Hashable, read: Callable[[], T]) -> asyncio.Task[T]:
        if key not in self._reading:
            self._reading[key] = task = asyncio.create_task(in_thread(read))
            task.add_done_callback(lambda _: self._finish(key))
        return self._reading[key]

    def _finish(self, key: Hashable) -> None:
        task = self._reading.pop(key)
        if not task.cancelled() and not task.exception():
            self.held[key] = task.result()


class RenewingCache[T](Cache[T]):
    """Reads an answer again when it is asked for past half its life, so that steady readers never wait for Redis."""

    def __init__(self, seconds: float, capacity: int = 1, weigh: Callable[[T], int] = lambda _: 1) -> None:
        super().__init__(seconds, capacity, weigh)
        self._young: TTLCache[Hashable, None] = TTLCache(capacity, seconds / 2)

    async def get(self, key: Hashable, read: Callable[[], T]) -> T:
        if key not in self._young and len(self._reading) < READS_AT_ONCE:
            self._young[key] = None
            self._start(key, read)
        return await super().get(key, read)
