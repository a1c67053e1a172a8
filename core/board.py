"""A board: histograms that change, and their ranking."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from core import order, pundit, score, shortlist
from core.arrays import Floats, Ints, as_histograms, as_positive, exact_sums, rounded, widened
from core.batch import Batch, Ranked
from core.confidence import ACCURACY, Confidence, confidence
from core.order import Rows
from core.products import TREE_ITEMS
from core.shortlist import Shortlist

Model = Literal["pundit", "confidence", "score"]

_BATCH = 1 << 18  # counts, of all its boards together


class Top(NamedTuple):
    """A board's first rows, best first."""

    slots: Ints
    probability: Floats | None  # the score model has none
    mean: Floats
    ratings: Ints


class Board:
    """Items' histograms, each in a slot that the caller chooses. An item is ranked once it has `min_ratings`.

    `values` are the ratings at each level, evenly spaced. Counts may be fractions. An item's ratings are then
    their sum, rounded, while its mean and its shares come from the exact sum.

    >>> board = Board([1, 2, 3, 4, 5], k=1, min_ratings=20)
    >>> board.update([0, 1, 2], [[1, 10, 9, 0, 0], [6, 1, 13, 0, 0], [0, 0, 0, 0, 1]])
    >>> top = board.top(10, ids=["solid", "bold", "new"])
    >>> top.slots, top.probability, top.mean
    (array([1, 0]), array([0.6925, 0.64  ]), array([2.35, 2.4 ]))
    """

    def __init__(self, values: Sequence[float], *, k: int, min_ratings: int, model: Model = "pundit") -> None:
        if model not in get_args(Model):
            raise ValueError(f"model must be one of {', '.join(get_args(Model))}, not {model!r}")
        if len(values) < 2 or not values[0] < values[-1]:
            raise ValueError("values must be two or more ratings, lowest first")
        self.values, self.model = values, model
        self.k, self.min_ratings = as_positive("k", k), as_positive("min_ratings", min_ratings)
        self.size = 0  # one more than the highest slot
        self.ranked = 0  # items with min_ratings
        self._counts: Floats = np.zeros((len(values), 0))  # level × slot, with room to grow
        self._exact_totals: Floats = np.zeros(0)
        self._totals: Ints = np.zeros(0, np.int64)  # rounded
        self._level_thousandths = np.zeros(len(values))  # of all slots; whole numbers, so that no rounding piles up
        # Worked out when asked for, and dropped by a change that bears on them:
        self._batched: tuple[Batch, int] | None = None  # from `refresh_all` until `top`
        self._top: tuple[int, Top] | None = None
        self._confidence: Confidence | None = None
        self._shortlist: Shortlist | None = None
        self._sums = np.zeros(len(values))  # `pundit.share_sums`, kept up while a Pundit board has a shortlist

    @property
    def counts(self) -> Floats:
        """Slot × level. A view, to be read only."""
        return self._counts[:, : self.size].T

    @property
    def totals(self) -> Ints:
        """Each slot's ratings. A view, to be read only."""
        return self._totals[: self.size]

    @property
    def ratings(self) -> int:
        """The sum of all counts, rounded."""
        return round(float(self._level_thousandths.sum()) / 1000)

    @property
    def mean(self) -> float:
        """Of all ratings, as scores use it."""
        return score.board_mean(self._level_thousandths, self.values)

    def update(self, slots: ArrayLike, counts: ArrayLike) -> None:
        """Set the histograms in these distinct slots. A row of zeros is an absent item."""
        slots, table = np.array(slots, np.int64), as_histograms(counts)
        if not len(slots) and not len(table):
            return
        if table.shape != (len(slots), len(self.values)) or slots.min() < 0:
            raise ValueError(f"each slot, 0 or higher, needs one row of {len(self.values)} counts")
        self._grow(int(slots.max()) + 1)
        exact = exact_sums(table)
        after = rounded(exact)
        was_ranked = np.count_nonzero(self._totals[slots] >= self.min_ratings)
        is_ranked = np.count_nonzero(after >= self.min_ratings)
        replaced = self._counts.take(slots, axis=1)
        self._level_thousandths += _thousandths_by_level(table.T) - _thousandths_by_level(replaced)
        if self._shortlist is not None:
            if self.model == "pundit":
                self._sums += self._share_sums(table.T, exact) - self._share_sums(replaced, self._exact_totals[slots])
            self._shortlist.note(slots)
            if self._shortlist.edits_left < 0:
                self._shortlist = None
        for stored, level in zip(self._counts, table.T, strict=True):
            stored[slots] = level
        self._exact_totals[slots] = exact
        self._totals[slots] = after
        self.ranked += int(is_ranked - was_ranked)
        self._confidence = None
        if was_ranked or is_ranked or self.model != "pundit":
            self._batched = self._top = None

    def top(self, depth: int, ids: Sequence[str]) -> Top:
        """The first `depth` rows. `ids[slot]` breaks the last ties, and may change only with the slot's counts."""
        if self._top is None or self._top[0] != depth:
            slots, merit, position, ratings = self._best(as_positive("depth", depth), ids)
            mean = self.values[0] + (self.values[-1] - self.values[0]) * position
            # Copies, or a quiet board would keep alive the whole batch in which it was last refreshed.
            self._top = depth, Top(slots.copy(), self._probability(slots, merit), mean, ratings.copy())
        return self._top[1]

    def whole_ranking(self, by_id: Ints) -> Ints:
        """The slots of all ranked items, best first. `by_id` holds every slot, in the order of the items' ids."""
        slots, counts, totals = self._ranked()
        rows = Rows(slots, self._merit(slots, counts, totals), order.positions(counts), rounded(totals))
        is_ranked = self.totals >= self.min_ratings
        row_of = is_ranked.cumsum() - 1
        ranking = order.whole(rows.at(row_of[by_id[is_ranked[by_id]]]))
        if self._top is None:
            return ranking
        # A probability from `refresh_all` may differ in its last bit, and so round another way. What `top` said stands.
        leaders = self._top[1].slots
        return np.concatenate([leaders, ranking[~np.isin(ranking, leaders)]])

    def scores(self, slots: Ints | None = None) -> Floats:
        """The score in these slots, by default all, under any model. An empty slot has the board's mean."""
        return self._scores(self.counts.T if slots is None else self._counts.take(slots, axis=1))

    def probabilities(self) -> Floats:
        """Each slot's probability. NaN for an unranked item, and for all under the score model."""
        probability = np.full(self.size, np.nan)
        slots, counts, totals = self._ranked()
        if (of_ranked := self._probability(slots, self._merit(slots, counts, totals))) is not None:
            probability[slots] = of_ranked
        return probability

    def priorities(self) -> Floats:
        """What one more rating is worth in each slot, by the confidence model. An empty slot counts as a new item."""
        return self._judge().priority

    def _grow(self, size: int) -> None:
        if size <= self.size:
            return
        self._counts = widened(self._counts, size)
        self._exact_totals = widened(self._exact_totals, size)
        self._totals = widened(self._totals, size)
        self.size = size

    def _share_sums(self, counts: Floats, totals: Floats) -> Floats:
        return pundit.share_sums(counts, np.where(rounded(totals) >= self.min_ratings, totals, np.inf))

    def _scores(self, counts: Floats) -> Floats:
        return score.scores(counts, self.values, self.mean)

    def _judge(self) -> Confidence:
        if self._confidence is None:
            self._confidence = confidence(self.counts, self.k, rivals=self.totals >= self.min_ratings)
        return self._confidence

    def _ranked(self) -> Ranked:
        if self.ranked == self.size:
            return np.arange(self.size), self._counts[:, : self.size], self._exact_totals[: self.size]
        slots = (self.totals >= self.min_ratings).nonzero()[0]
        return slots, self._counts.take(slots, axis=1), self._exact_totals[slots]

    def _merit(self, slots: Ints, counts: Floats, totals: Floats) -> Floats:
        """What the model ranks by, for all of the ranked items."""
        if self.model == "pundit":
            if self.k >= self.ranked:
                return np.ones(self.ranked)
            sums = pundit.share_sums(counts, totals)
            return np.asarray(pundit.probabilities(counts[:, None], totals[None], self.k, sums[:, None])[0])
        by_score = (self._scores(counts) - self.values[0]) / (self.values[-1] - self.values[0])
        if self.model == "score":
            return by_score
        return order.with_tail(self._judge().probability[slots], ACCURACY, by_score)

    def _probability(self, slots: Ints, merit: Floats) -> Floats | None:
        if self.model == "score":
            return None
        return merit.copy() if self.model == "pundit" else self._judge().probability[slots]

    def _is_small(self) -> bool:
        return self.model == "pundit" and self.ranked <= TREE_ITEMS

    def _best(self, depth: int, ids: Sequence[str]) -> Rows:
        if self._is_small():
            batch, index = self._batched or (Batch([self._ranked()], self.k), 0)
            self._batched = self._shortlist = None
            return batch.best(index, depth, ids)
        return self._best_of_shortlist(depth, ids) or self._best_afresh(depth, ids)

    def _premise(self) -> float | None:
        """What a shortlist rests on, if the board can have one."""
        if self.model == "pundit":
            return shortlist.safe_level(self._sums, self.k)
        return self.mean if self.model == "score" and self.ranked > TREE_ITEMS else None

    def _best_of_shortlist(self, depth: int, ids: Sequence[str]) -> Rows | None:
        if self._shortlist is None or self._shortlist.premise != self._premise():
            return None
        slots = self._shortlist.candidates()
        slots = slots[self._totals[slots] >= self.min_ratings]
        counts = self._counts.take(slots, axis=1)
        totals = self._exact_totals[slots]
        if self.model == "pundit":
            merit = shortlist.safe_shares(counts, totals, int(self._shortlist.premise))
        else:
            merit = self._merit(slots, counts, totals)
        return self._shortlist.best(Rows(slots, merit, order.positions(counts), rounded(totals)), depth, ids)

    def _best_afresh(self, depth: int, ids: Sequence[str]) -> Rows:
        slots, counts, totals = self._ranked()
        merit = self._merit(slots, counts, totals)

        def leaders(length: int) -> Rows:
            near = order.contenders(merit, length)
            positions = order.positions(counts.take(near, axis=1))
            return order.best(Rows(slots[near], merit[near], positions, rounded(totals[near])), length, ids)

        self._shortlist = None
        if self.model == "pundit":
            self._sums = pundit.share_sums(counts, totals)
        if (premise := self._premise()) is None:
            return leaders(depth)
        kept = leaders(shortlist.length_for(depth))
        self._shortlist = Shortlist(kept, ids, premise, edits=4 * self.size)
        return kept.at(slice(depth))


def _thousandths_by_level(counts: Floats) -> Floats:
    thousandths = counts * 1000
    return np.asarray(np.einsum("li->l", np.rint(thousandths, out=thousandths)))


def refresh_all(boards: Iterable[Board]) -> None:
    """Work out the changed small boards together, which costs far less than one by one. Call `top` on each after."""
    alike = defaultdict(list)
    for board in boards:
        if board._top is None and board._batched is None and board._is_small():
            alike[len(board.values), board.k, board.ranked.bit_length()].append(board)
    for (levels, k, bits), group in alike.items():
        step = max(_BATCH // levels >> bits, 1)
        for start in range(0, len(group), step):
            together = group[start : start + step]
            batch = Batch([board._ranked() for board in together], k)
            for index, board in enumerate(together):
                board._batched = batch, index
