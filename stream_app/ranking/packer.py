"""From a board in the ranker to its whole ranking as Redis holds it."""

import copy
from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from core import Board
from core.arrays import Flags
from stream_app.ranking.board import ItemBoard, in_id_order
from stream_app.ranking.items import Slots
from stream_app.store.whole_format import Checksums, Items, Packed, checksums_of, pack

IDS_A_STEP = 20_000  # no other thread runs during a step


class Packer:
    """Remembers what follows from the ids alone, since a slot's id never changes."""

    def __init__(self, board: ItemBoard, key_prefix: str) -> None:
        self._board = board
        self._key_prefix = key_prefix
        self._ids = pl.Series(dtype=pl.String)
        self._checksums: Checksums = np.zeros(0, np.uint64)
        self._by_id: Slots = np.zeros(0, np.int64)

    def freeze(self) -> Callable[[], Packed]:
        """The work of packing the board as it is now, which another thread may do while the board changes."""
        return partial(self._pack, copy.deepcopy(self._board.engine), self._board.shown)

    def _pack(self, engine: Board, shown: Flags) -> Packed:
        self._learn_ids(len(shown))
        ranked = engine.whole_ranking(self._by_id)
        is_unranked = shown.copy()
        is_unranked[ranked] = False
        unranked = self._by_id[is_unranked[self._by_id]]
        scores = engine.scores()
        by_score = np.argsort(-scores[unranked], kind="stable")  # like items side by side compress best
        slots = np.concatenate([ranked, unranked[by_score]])
        items = Items(self._ids, self._checksums, scores, engine.probabilities().round(12), engine.counts)
        return pack(self._key_prefix, items, slots, len(ranked))

    def _learn_ids(self, size: int) -> None:
        if size == len(self._ids):
            return
        checksums = [self._checksums]
        for first in range(len(self._ids), size, IDS_A_STEP):
            new = self._board.ids[first : min(first + IDS_A_STEP, size)]
            self._ids.extend(pl.Series(new, dtype=pl.String))
            checksums.append(checksums_of(new))
        self._checksums = np.concatenate(checksums)
        self._by_id = in_id_order(self._ids, self._by_id)
