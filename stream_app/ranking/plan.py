"""Which items to spend a budget of ratings on, for the command line and for HTTP."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec import Struct

from core.arrays import Floats, Ints, ratings_in
from core.confidence import Confidence, confidence
from core.plan import allocate
from stream_app.errors import BadInput
from stream_app.events import Snapshot
from stream_app.settings import Ranking
from stream_app.store.status import Need

MAX_BUDGET = 10**9
# A board with no more than k items has no top to find. Beside other boards, its ratings count for next to nothing.
UNCONTESTED = 1e-9


class Request(Struct, gc=False, omit_defaults=True):
    item: str
    ask: int
    ratings: int  # that it has now
    probability: float  # that its true mean is in the top k
    board: str  # where its ratings are worth most, and of which the last two speak
    title: str | None = None


class Plan(Struct):
    budget: int
    k: int | None  # None if the boards differ in it
    boards: list[str]
    requests: list[Request]  # the largest first


class Candidates(NamedTuple):
    """One board's items."""

    board: str
    ranking: Ranking
    items: Sequence[str]  # in order of their ids
    counts: Floats  # one histogram a row

    @classmethod
    def of(cls, board: str, ranking: Ranking, histograms: Mapping[str, Sequence[float]]) -> Candidates:
        items = list(histograms)
        counts = np.array(list(histograms.values()), np.float64)
        order = sorted(range(len(items)), key=items.__getitem__)
        return cls(board, ranking, [items[index] for index in order], counts[order])

    @property
    def ratings(self) -> Ints:
        return ratings_in(self.counts)

    def judged(self) -> Confidence:
        """By the confidence model, whatever the board's own is. Pundit's high `min_ratings` keeps no rival out."""
        min_ratings = 1 if self.ranking.model == "pundit" else self.ranking.min_ratings or 1
        return confidence(self.counts, self.ranking.k, rivals=self.ratings >= min_ratings)


@dataclass(frozen=True)
class _Merged:
    """Each item once, as on the board where its ratings are worth most, but with their worth on all of its boards."""

    items: list[str]
    boards: Ints
    ratings: Ints
    judged: Confidence


def as_published(ranking: Ranking, snapshot: Snapshot) -> Ranking:
    """A live board's own settings: a reader may have been given none but Redis's address."""
    return msgspec.structs.replace(ranking, model=snapshot.model, k=snapshot.k, min_ratings=snapshot.min_ratings)


def plan_of(boards: Iterable[Candidates], budget: int) -> Plan:
    """One plan for them all. A rating counts on each of its item's boards, so its worth there adds up."""
    if not 1 <= budget <= MAX_BUDGET:
        raise BadInput(f"The budget must be 1 to {MAX_BUDGET:,} ratings, not {budget}.")
    filled = [board for board in boards if board.items]
    if not filled:
        raise BadInput("The board has no items to ask about. Send ratings or announce items first.")
    merged = _merged(filled)
    asks = allocate(merged.judged, budget)
    asked = np.lexsort((-merged.judged.priority, -asks))[: np.count_nonzero(asks)]
    columns = (
        [merged.items[index] for index in asked.tolist()],
        asks[asked].tolist(),
        merged.ratings[asked].tolist(),
        merged.judged.probability[asked].round(6).tolist(),
        [filled[index].board for index in merged.boards[asked].tolist()],
    )
    tops = {board.ranking.k for board in filled}
    k = tops.pop() if len(tops) == 1 else None
    return Plan(budget, k, [board.board for board in filled], list(map(Request, *columns)))


def needs_by_priority(board: Candidates, missing: Mapping[str, int]) -> list[Need]:
    """The open requests, in the order in which a plan for this board would give each item its first rating."""
    if not board.items:
        return []
    priority = board.judged().priority
    order = np.argsort(-priority, kind="stable")
    ordered = zip([board.items[index] for index in order.tolist()], priority[order].tolist(), strict=True)
    return [Need(item, missing[item], worth) for item, worth in ordered if item in missing]


def _merged(boards: list[Candidates]) -> _Merged:
    # One entry for each item on each board, board after board
    judged = [board.judged() for board in boards]
    sizes = [len(board.items) for board in boards]
    weights = [1 if size > board.ranking.k else UNCONTESTED for board, size in zip(boards, sizes, strict=True)]
    priority = np.concatenate([each.priority for each in judged]) * np.repeat(weights, sizes)
    entries = np.concatenate([np.array(board.items, object) for board in boards])
    # Asked for the index too, NumPy takes its stable sort, which only has to merge the boards.
    items, _, item_of = np.unique(entries, return_index=True, return_inverse=True)

    by_item_then_worth = np.lexsort((-priority, item_of))
    best = by_item_then_worth[np.searchsorted(item_of[by_item_then_worth], np.arange(len(items)))]
    together = replace(
        judged[0],
        probability=np.concatenate([each.probability for each in judged])[best],
        priority=np.bincount(item_of, priority).astype(np.float64),
        evidence=np.concatenate([each.evidence for each in judged])[best],
    )
    ratings = np.concatenate([board.ratings for board in boards])[best]
    return _Merged(items.tolist(), np.repeat(np.arange(len(boards)), sizes)[best], ratings, together)
