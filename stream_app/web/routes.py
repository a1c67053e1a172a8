"""The routes, with what each takes and returns. The application and its OpenAPI document are both made from them."""

from dataclasses import dataclass, field

from stream_app.store.status import ItemStandings, ItemStatus
from stream_app.trust.explanation import Explanation
from stream_app.trust.history import ItemHistory
from stream_app.web import messages

NO_BOARD = {404: "No such board"}
TOO_MANY_PLANS = {429: "Too many plans"}


@dataclass(frozen=True)
class Route:
    path: str
    name: str  # of its method in `Api`, whose docstring is its summary
    returns: type | str  # a JSON document's type, or a media type
    query: type[messages.Query] | None = None
    failures: dict[int, str] = field(default_factory=dict)
    body: type | None = None

    @property
    def method(self) -> str:
        return "POST" if self.body else "GET"


ROUTES = [
    Route("/healthz", "healthz", messages.Health),
    Route("/readyz", "readyz", messages.Health, failures={503: "Not ready"}),
    Route("/metrics", "metrics", "text/plain"),
    Route("/api/status", "status", messages.ServiceStatus),
    Route("/api/boards", "boards", messages.Boards, messages.BoardsQuery),
    Route(
        "/api/boards/{board}",
        "board",
        messages.Page,
        messages.PageQuery,
        {404: "No such board, or `around` names no ranked item", 409: "`version` is gone"},
    ),
    Route("/api/boards/{board}/items/{item}", "item", ItemStatus, messages.ItemQuery, {404: "No such board or item"}),
    Route(
        "/api/boards/{board}/lookup",
        "lookup",
        messages.Lookup,
        messages.LookupQuery,
        NO_BOARD | {413: "The body is too large"},
        body=messages.LookupBody,
    ),
    Route("/api/boards/{board}/changes", "changes", messages.Changes, messages.ChangesQuery, NO_BOARD),
    Route("/api/boards/{board}/needs", "needs", messages.Needs, messages.NeedsQuery, NO_BOARD | TOO_MANY_PLANS),
    Route("/api/boards/{board}/plan", "plan", messages.Plan, messages.PlanQuery, NO_BOARD | TOO_MANY_PLANS),
    Route("/api/items/{item}", "standings", ItemStandings, messages.StandingsQuery, {404: "No board has the item"}),
    Route("/api/items/{item}/history", "history", ItemHistory, messages.StandingsQuery, {404: "No such item"}),
    Route("/api/items/{item}/explain", "explain", Explanation, messages.ExplainQuery, {404: "No such board or item"}),
    Route("/api/search", "search", messages.Found, messages.SearchQuery),
    Route("/api/alerts", "alerts", messages.Alerts, messages.AlertsQuery),
    Route("/api/events", "events", "text/event-stream", messages.EventsQuery, {429: "Too many streams"}),
]
