"""The API's answers about alerts, an item's ratings over time, and why it moved."""

import time
from collections.abc import Callable, Hashable

from aiohttp import web

from stream_app.store.alerts import StoredAlert, read_alerts
from stream_app.store.listing import Listing
from stream_app.store.reader import Reader
from stream_app.trust import explaining
from stream_app.trust.alerts import titled
from stream_app.trust.explanation import Explanation, moment
from stream_app.trust.history import ItemHistory
from stream_app.web import messages
from stream_app.web.cache import Cache, in_thread

SLOW_READ_SECONDS = 0.25
SLOW_ANSWER_SECONDS = 30


class ScanCache[T]:
    """For answers that read every rating of an item. One that took long is kept longer, to spare Redis."""

    def __init__(self, seconds: float) -> None:
        self._quick: Cache[T] = Cache(seconds, 100)
        self._slow: Cache[T] = Cache(SLOW_ANSWER_SECONDS, 100)

    async def get(self, key: Hashable, read: Callable[[], T]) -> T:
        if (answer := self._slow.held.get(key)) is not None:
            return answer
        started = time.monotonic()
        answer = await self._quick.get(key, read)
        if time.monotonic() - started > SLOW_READ_SECONDS:
            self._slow.held[key] = answer
        return answer


class Trust:
    def __init__(self, reader: Reader, fresh_seconds: float) -> None:
        self._reader = reader
        self._alerts: Cache[list[StoredAlert]] = Cache(fresh_seconds)
        self._histories: ScanCache[ItemHistory | None] = ScanCache(fresh_seconds)
        self._explanations: ScanCache[Explanation | None] = ScanCache(fresh_seconds)

    async def alerts(self, query: messages.AlertsQuery) -> messages.Alerts:
        stored = await self._alerts.get(None, lambda: read_alerts(self._reader.redis))
        wanted = [alert for alert in stored if query.item in (None, alert.item)]
        page = wanted[query.offset : query.offset + query.limit]
        return messages.Alerts(len(wanted), await in_thread(lambda: titled(self._reader, page)) if page else [])

    async def history(self, item: str) -> ItemHistory:
        if found := await self._histories.get(item, lambda: explaining.item_history(self._reader, item)):
            return found
        raise web.HTTPNotFound(text=f"There is no item {item!r}.")

    async def explanation(self, query: messages.ExplainQuery, listing: Listing) -> Explanation:
        board = listing.snapshot.board
        since = moment(query.since, time.time())
        key = (board, query.item, query.since)
        if found := await self._explanations.get(
            key, lambda: explaining.explain(self._reader, listing, query.item, since)
        ):
            return found
        raise web.HTTPNotFound(text=f"There is no item {query.item!r} on the board {board!r}.")
