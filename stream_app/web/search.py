"""Answers searches from an index in this process, which is made when someone searches and freed when nobody does."""

import asyncio
import time
from functools import partial
from typing import TYPE_CHECKING

from stream_app.store.names import all_names, hidden_among, is_known
from stream_app.store.reader import Reader
from stream_app.web.cache import Cache, in_thread
from stream_app.web.messages import Found, FoundItem, IndexState, SearchQuery

# name_index is imported only when it is used: it needs Polars, which a dashboard alone has no other use for.
if TYPE_CHECKING:
    from stream_app.web.name_index import NameIndex

FRESH_SECONDS = 1.0
REST = 20  # times as long as the index took, before it is made again
UNUSED_SECONDS = 600
WAIT_FOR_FIRST_SECONDS = 2.0
WAIT_FOR_NEWER_SECONDS = 0.1


class Search:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._index: NameIndex | None = None
        self._making: asyncio.Task[None] | None = None
        self._due_at = 0.0
        self._freeing: asyncio.TimerHandle | None = None
        self._answers: Cache[Found] = Cache(FRESH_SECONDS, 100)

    async def find(self, query: SearchQuery) -> Found:
        index = await self._current_index()
        key = (query.text, query.offset, query.limit, id(index))
        return await self._answers.get(key, partial(self._answer, query, index))

    def _answer(self, query: SearchQuery, index: NameIndex | None) -> Found:
        end = query.offset + query.limit
        total, items, parents = index.find(query.text, end) if index else (0, [], {})
        # Redis is asked too, so that an exact id is found however old the index is.
        ids = [text for text in (query.text, query.text.strip()) if text in items or is_known(self._reader, text)]
        if ids:
            total += ids[0] not in items
            items = [ids[0], *(item for item in items if item != ids[0])]
        shown = items[query.offset : end]
        hidden = hidden_among(self._reader, shown)
        page = self._reader.with_titles([FoundItem(item, item in hidden, parents.get(item)) for item in shown])
        state: IndexState = "indexing" if index is None else "complete" if index.complete else "partial"
        return Found(total, bool(ids), state, page)

    async def _current_index(self) -> NameIndex | None:
        if self._freeing:
            self._freeing.cancel()
        self._freeing = asyncio.get_running_loop().call_later(UNUSED_SECONDS, self._free)
        is_due = not self._making and time.monotonic() >= self._due_at
        if is_due:
            self._making = asyncio.create_task(self._make())
            self._making.add_done_callback(lambda task: task.cancelled() or task.exception())  # even if nobody waits
        if (making := self._making) and (is_due or not self._index):
            await asyncio.wait([making], timeout=WAIT_FOR_NEWER_SECONDS if self._index else WAIT_FOR_FIRST_SECONDS)
            if making.done():
                making.result()  # raises if Redis could not be read
        return self._index

    async def _make(self) -> None:
        def read() -> NameIndex:
            from stream_app.web.name_index import NameIndex

            started = time.monotonic()
            index = NameIndex(all_names(self._reader))
            self._due_at = started + max(FRESH_SECONDS, REST * (time.monotonic() - started))
            return index

        try:
            self._index = await in_thread(read)
        finally:
            self._making = None

    def _free(self) -> None:
        self._index = None
        self._due_at = 0.0
