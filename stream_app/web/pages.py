"""One version of a board. Its fresh rows are encoded once, so that a page of them costs a slice and a join."""

from typing import Any

import msgspec
from aiohttp.web import HTTPNotFound

from stream_app.store.listing import Listing
from stream_app.web.messages import PageQuery

ROW_OVERHEAD = 800  # bytes of Python objects


class Pages:
    def __init__(self, listing: Listing) -> None:
        snapshot = listing.snapshot
        self.listing = listing
        self.version = snapshot.version
        self._head = {name: value for name, value in msgspec.structs.asdict(snapshot).items() if name != "top"}
        self._rows = {row.item: msgspec.Raw(msgspec.json.encode(row)) for row in snapshot.top}
        self._in_order = list(self._rows.values())
        self.size = 2 * sum(map(len, self._in_order)) + ROW_OVERHEAD * (len(self._rows) + 10)

    def within_snapshot(self, query: PageQuery) -> bool:
        """Whether the page needs nothing of the whole ranking."""
        if query.search or not self.listing.continues:
            return True
        return not query.around and query.offset + query.limit <= len(self._rows)

    def page(self, query: PageQuery, listing: Listing) -> dict[str, Any]:
        """The fields of a `Page`. `listing` is this version's, on any copy of its whole ranking."""
        if query.search:
            text = query.search.casefold()
            matching = [row for item, row in self._rows.items() if text in item.casefold()]
            return self._document(query.offset, len(matching), matching[query.offset : query.offset + query.limit])
        offset = listing.offset_around(query.around, query.limit) if query.around else query.offset
        if offset is None:
            raise HTTPNotFound(text=f"The item {query.around!r} is not among the board's {listing.total} ranked items.")
        end = offset + query.limit
        return self._document(offset, listing.total, [*self._in_order[offset:end], *listing.older_rows(offset, end)])

    def _document(self, offset: int, total: int, rows: object) -> dict[str, Any]:
        return {**self._head, "offset": offset, "total": total, "top": rows}
