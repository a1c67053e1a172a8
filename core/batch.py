"""Small Pundit boards worked out together. One alone spends its time calling NumPy, not computing."""

from collections.abc import Sequence

import numpy as np

from core import order, pundit
from core.arrays import Floats, Ints, rounded
from core.order import Rows

Ranked = tuple[Ints, Floats, Floats]  # a board's ranked items: their slots, counts (level × item) and exact totals


class Batch:
    """Boards with one scale and one k, padded to one size."""

    def __init__(self, boards: Sequence[Ranked], k: int) -> None:
        self._sizes = [len(slots) for slots, _, _ in boards]
        shape, sizes = (len(boards), max(self._sizes)), np.array(self._sizes)
        slots, totals = np.zeros(shape, np.int64), np.ones(shape)
        counts = np.zeros((len(boards[0][1]), *shape))
        for index, (board, size) in enumerate(zip(boards, self._sizes, strict=True)):
            slots[index, :size], counts[:, index, :size], totals[index, :size] = board
        is_padding = np.arange(shape[1]) >= sizes[:, None]

        probability = pundit.probabilities(counts, totals, k, pundit.share_sums(counts, totals))
        probability[sizes <= k] = 1
        probability[is_padding] = -1  # so that it sorts last
        rows = Rows(slots, probability, order.positions(counts), rounded(totals))
        self._rows, ties = order.roughly_sorted(rows)
        self._ties = ties & ~is_padding[:, 1:]
        self._has_ties = set(np.flatnonzero(self._ties.any(axis=1)).tolist())

    def best(self, index: int, depth: int, ids: Sequence[str]) -> Rows:
        """The first `depth` rows of one of the boards. They may be views of the whole batch."""
        if index in self._has_ties:
            rows = order.settle(self._rows.at((index, slice(None))), self._ties[index], ids)
            return rows.at(slice(min(depth, self._sizes[index])))
        return self._rows.at((index, slice(min(depth, self._sizes[index]))))
