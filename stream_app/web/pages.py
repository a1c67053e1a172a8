"""One version of a board, encoded once, so that a page of it costs a slice and a join."""

import msgspec
from aiohttp.web import HTTPNotFound

from stream_app.events import Snapshot
from stream_app.web.messages import PageQuery

ROW_OVERHEAD = 200  # bytes of Python objects


class Pages:
    def __init__(self, snapshot: Snapshot) -> None:
        self.version = snapshot.version
        self.required = snapshot.required
        self._head = {name: value for name, value in msgspec.structs.asdict(snapshot).items() if name != "top"}
        self._rows = [msgspec.Raw(msgspec.json.encode(row)) for row in snapshot.top]
        self._places = {row.item: place for place, row in enumerate(snapshot.top)}
        self.size = 2 * sum(map(len, self._rows)) + ROW_OVERHEAD * (len(self._rows) + 10)

    def page(self, query: PageQuery) -> dict[str, object]:
        """The fields of a `Page`."""
        rows = self._matching(query.search.casefold()) if query.search else self._rows
        offset = self._centre(query.around, query.limit) if query.around else query.offset
        return {**self._head, "offset": offset, "total": len(rows), "top": rows[offset : offset + query.limit]}

    def _matching(self, text: str) -> list[msgspec.Raw]:
        return [self._rows[place] for item, place in self._places.items() if text in item.casefold()]

    def _centre(self, item: str, limit: int) -> int:
        if item not in self._places:
            raise HTTPNotFound(text=f"The item {item!r} is not among the board's {len(self._rows)} readable rows.")
        return max(0, min(self._places[item] - (limit - 1) // 2, len(self._rows) - limit))
