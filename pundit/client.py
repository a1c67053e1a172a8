"""Reads a running service's boards from Redis."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from pundit.errors import BadInput, as_python_errors, require_counts
from stream_app.settings import settings_from
from stream_app.store.listing import Listing, read_listing
from stream_app.store.reader import Reader
from stream_app.store.standings import standings
from stream_app.store.status import ItemScore, ItemStandings, Need, RankedItem
from stream_app.store.whole_ranking import Replaced

BOARDS_NAMED = 10  # in a message


class Client:
    """Reads one namespace, and never writes. It connects on first use, and threads may share it.

    `redis` takes the other settings of the [redis] table, such as `cluster=True`.
    """

    def __init__(self, url: str, namespace: str = "pundit", **redis: object) -> None:
        with as_python_errors():
            self._reader = Reader(settings_from({"namespace": namespace, "redis": {"url": url, **redis}}))

    def __repr__(self) -> str:
        settings = self._reader.redis.settings
        return f"Client({settings.redis.address!r}, namespace={settings.namespace!r})"

    def boards(self) -> list[str]:
        """The boards' names, in order."""
        return self._reader.boards()

    def top(self, board: str = "all", n: int = 10, *, offset: int = 0) -> list[RankedItem]:
        """The best `n` ranked items after the first `offset`, to any depth."""
        require_counts(n=n, offset=offset)
        return self._reader.with_titles(_twice(lambda: self._listing(board).ranked_items(offset, n)))

    def lookup(self, board: str, items: Iterable[str | int]) -> list[ItemScore | None]:
        """Each item's rank and score in the order asked, with None for one that is not on the board."""
        if isinstance(items, str | bytes):
            raise TypeError(f"items must be a list of ids. For one item, write [{items!r}].")
        ids = list(map(str, items))
        return self._reader.with_titles(_twice(lambda: self._listing(board).lookup(ids)))

    def needs(self, board: str = "all", n: int = 50, *, offset: int = 0) -> list[Need]:
        """The first `n` items that ask for more ratings after the first `offset`, fewest missing first."""
        require_counts(n=n, offset=offset)
        total, needs = self._reader.needs(board, offset, n)
        if not total and self._reader.snapshot(board) is None:
            raise self._no_board(board)
        return needs

    def item(self, item: str | int) -> ItemStandings | None:
        """The item's title, and its rank and score on each of its boards. None if no board has it."""
        found = _twice(lambda: standings(self._reader.redis, self.boards(), str(item)))
        return found if found.boards else None

    def _listing(self, board: str) -> Listing:
        if listing := read_listing(self._reader.redis, board):
            return listing
        raise self._no_board(board)

    def _no_board(self, board: str) -> BadInput:
        if boards := self.boards():
            named = ", ".join(map(repr, boards[:BOARDS_NAMED])) + ", ..." * (len(boards) > BOARDS_NAMED)
            return BadInput(f"There is no board {board!r}. The boards are {named}.")
        namespace = self._reader.redis.settings.namespace
        return BadInput(f"The namespace {namespace!r} has no board yet. Check its name, and that a worker has run.")


def _twice[Result](read: Callable[[], Result]) -> Result:
    """A read that a new ranking overtook starts again on that one."""
    with suppress(Replaced):
        return read()
    return read()
