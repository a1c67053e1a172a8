"""Which items to spend a budget of ratings on, for the command line and for HTTP."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct

from core.arrays import Floats
from core.confidence import confidence
from core.plan import allocate
from stream_app.errors import BadInput
from stream_app.settings import Ranking, Scale

MAX_BUDGET = 10**9


class Request(Struct, gc=False):
    item: str
    ask: int
    ratings: int  # that it has now
    probability: float  # that its true mean is in the top k


class Plan(Struct):
    budget: int
    k: int
    requests: list[Request]  # the largest first


def plan_requests(counts: Mapping[str, Sequence[float]], ranking: Ranking, scale: Scale, budget: int) -> Plan:
    """The plan for these items' histograms, whatever their order."""
    items = sorted(counts)
    table = np.array([counts[item] for item in items], np.float64).reshape(len(items), scale.levels)
    return plan_of(items, table, ranking, budget)


def plan_of(items: Sequence[str], counts: Floats, ranking: Ranking, budget: int) -> Plan:
    """The plan for one histogram a row. It goes by the confidence model, also on a Pundit board."""
    if not 1 <= budget <= MAX_BUDGET:
        raise BadInput(f"The budget must be 1 to {MAX_BUDGET:,} ratings, not {budget}.")
    if not items:
        raise BadInput("The board has no items to ask about. Send ratings or announce items first.")
    ratings = np.rint(counts.sum(axis=1)).astype(np.int64)
    min_ratings = (ranking.min_ratings or 1) if ranking.model == "confidence" else 1
    judged = confidence(counts, ranking.k, rivals=ratings >= min_ratings)
    asks = allocate(judged, budget)
    asked = np.lexsort((-judged.priority, -asks))[: np.count_nonzero(asks)]
    columns = asks[asked].tolist(), ratings[asked].tolist(), judged.probability[asked].round(6).tolist()
    return Plan(budget, ranking.k, list(map(Request, [items[i] for i in asked.tolist()], *columns)))
