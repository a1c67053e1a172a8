"""Which items to spend a budget of ratings on, for the command line and for HTTP."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from core.confidence import confidence
from core.plan import allocate
from stream_app.errors import BadInput
from stream_app.settings import Ranking, Scale

MAX_BUDGET = 10**9


class Request(Struct, gc=False):
    item: str
    ask: int


class Plan(Struct):
    budget: int
    k: int
    requests: list[Request]


def plan_requests(counts: Mapping[str, Sequence[float]], ranking: Ranking, scale: Scale, budget: int) -> Plan:
    """Raises BadInput for a budget outside 1 to MAX_BUDGET, or a board with no items."""
    if not 1 <= budget <= MAX_BUDGET:
        raise BadInput(f"The budget must be 1 to {MAX_BUDGET:,} ratings, not {budget}.")
    if not counts:
        raise BadInput("The board has no items to ask about. Send ratings or announce items first.")
    asks = allocate(confidence(list(counts.values()), ranking.k), budget)
    return Plan(budget, ranking.k, [Request(item, int(ask)) for item, ask in zip(counts, asks, strict=True) if ask])
