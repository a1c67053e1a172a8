"""What the API is asked and what it answers. The OpenAPI document is made from these types."""

from typing import Annotated, Literal

import msgspec
from aiohttp.web import Request
from msgspec import Meta, Struct

from stream_app import limits
from stream_app.errors import BadInput
from stream_app.events import Snapshot
from stream_app.store.recent_moves import Change
from stream_app.store.status import ItemScore, Need, Status
from stream_app.trust.alerts import Alert

PAGE_ROWS = 1000
LOOKUP_ITEMS = 1000
BODY_BYTES = 4 * 2**20  # holds that many of the longest ids, however they are escaped
BUDGET = 1_000_000
RECENT_EVENTS = 200
SEARCH_DEPTH = 1000

Id = Annotated[str, Meta(min_length=1, max_length=limits.ID_BYTES)]
Offset = Annotated[int, Meta(ge=0, le=10**9, description="Rows to pass over.")]
Limit = Annotated[int, Meta(ge=1, le=PAGE_ROWS, description="The most rows to return.")]
Search = Annotated[str, Meta(max_length=limits.ID_BYTES, description="Only names that hold this text, in any case.")]
IndexState = Literal["complete", "indexing", "partial"]


class Query(Struct, forbid_unknown_fields=True, kw_only=True):
    """A request's path and query parameters together."""


def parse[Q: Query](request: Request, kind: type[Q]) -> Q:
    """The query string may stand in for the path, since no URL can hold a name such as `..` there."""
    given = {name: value for name, value in request.query.items() if value}
    try:
        return msgspec.convert({**request.match_info, **given}, kind, strict=False)
    except msgspec.ValidationError as error:
        raise BadInput(f"Bad parameter: {str(error).replace('$.', '')}.") from None


async def parse_body[B: Struct](request: Request, kind: type[B]) -> B:
    try:
        return msgspec.json.decode(await request.read(), type=kind)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise BadInput(f"Bad body: {str(error).replace('$.', '')}. {kind.__doc__}") from None


class BoardsQuery(Query):
    search: Search = ""
    offset: Offset = 0
    limit: Limit = PAGE_ROWS


class PageQuery(Query):
    board: Id
    offset: Offset = 0
    limit: Limit = 50
    around: Annotated[Id | None, Meta(description="Centre the page on this item.")] = None
    search: Search = ""
    version: Annotated[int | None, Meta(description="Read this version, that of an earlier page.")] = None

    def __post_init__(self) -> None:
        if self.around and (self.offset or self.search):
            raise ValueError("`around` chooses the rows by itself, so leave out `offset` and `search`")


class ChangesQuery(Query):
    board: Id


class SearchQuery(Query):
    text: Annotated[Id, Meta(description="An id, or words of a title or id, in any case and with any accents.")]
    offset: Annotated[int, Meta(ge=0, le=SEARCH_DEPTH, description="Rows to pass over.")] = 0
    limit: Limit = 50


class ItemQuery(Query):
    board: Id
    item: Id


class StandingsQuery(Query):
    item: Id


class ExplainQuery(Query):
    item: Id
    board: Annotated[Id | None, Meta(description="By default `all`, or else the first board that has the item.")] = None
    since: Annotated[str, Meta(max_length=100, description="How long ago, such as `12h`, or an ISO 8601 time.")] = "7d"


class AlertsQuery(Query):
    item: Annotated[Id | None, Meta(description="Only this item's alerts.")] = None
    offset: Offset = 0
    limit: Limit = 50


class LookupQuery(Query):
    board: Id


class LookupBody(Struct, forbid_unknown_fields=True):
    """Send `{"items": [...]}` with up to 1,000 ids."""

    items: Annotated[list[str | int], Meta(max_length=LOOKUP_ITEMS)]


class NeedsQuery(Query):
    board: Id
    sort: Annotated[
        Literal["missing", "priority"], Meta(description="Fewest missing first, or where a rating is worth most.")
    ] = "missing"
    offset: Offset = 0
    limit: Limit = 50


class PlanQuery(Query):
    board: Annotated[Id, Meta(description="A board, or a glob for several, such as `genre:*`.")]
    budget: Annotated[int, Meta(ge=1, le=BUDGET, description="Ratings to spend.")]


class EventsQuery(Query):
    board: Annotated[Id | None, Meta(description="Only this board's changes.")] = None
    recent: Annotated[int, Meta(ge=0, le=RECENT_EVENTS, description="Start with up to this many past events.")] = 0


class Boards(Struct):
    """Board names, in code point order. A search puts the board with that very name first."""

    total: int
    boards: list[str]


class Page(Snapshot, kw_only=True):
    """A snapshot whose `top` holds the rows from `offset`, of `total` in this version."""

    offset: int
    total: int


class Changes(Struct):
    """A board's latest changes, the latest first, and the titles of the items that they name."""

    board: str
    changes: list[Change]
    titles: dict[str, str]


class FoundItem(Struct):
    """A variant has no row of its own: its ratings count for its `parent`."""

    item: str
    hidden: bool
    parent: str | None
    title: str | None = None


class Found(Struct):
    """The items that match, best first. With `exact`, the first of all has the text as its id.

    `index` is `indexing` while only an exact id can be found yet, and `partial` if there are too many items to hold.
    """

    total: int
    exact: bool
    index: IndexState
    items: list[FoundItem]


class Lookup(Struct):
    """The items in the order asked, with null for one that is not on the board."""

    board: str
    version: int
    items: list[ItemScore | None]


class Needs(Struct):
    """Items with an open request."""

    board: str
    required: int
    total: int
    needs: list[Need]


class Alerts(Struct):
    """Bursts of unusual ratings. The one that ends last comes first."""

    total: int
    alerts: list[Alert]


class Ask(Struct, omit_defaults=True):
    item: str
    ask: int
    title: str | None = None


class Plan(Struct):
    """Where to spend a budget of ratings, worked out from counts no older than `version`."""

    board: str
    version: int
    budget: int
    requests: list[Ask]


class ServiceStatus(Status):
    """The service's state at `now`, the server's clock in Unix seconds."""

    now: float


class Health(Struct):
    ok: bool
    problem: str | None = None


class Failure(Struct):
    error: str
