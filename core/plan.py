"""Which items to spend a budget of ratings on, so as to find the true top k."""

import numpy as np
from numpy.typing import ArrayLike

from core.arrays import Floats, Ints, as_positive
from core.confidence import Confidence

DECAY = 1.5


def allocate(judged: Confidence, budget: int) -> Ints:
    if not len(judged.priority):
        raise ValueError("there are no items to ask about")
    growth = judged.priority ** (1 / DECAY)
    order = np.argsort(-growth, kind="stable")
    evidence, growth = judged.evidence[order], growth[order]
    level = ((budget + evidence.cumsum()) / (evidence * growth).cumsum()).min()
    wanted = np.maximum(evidence * (level * growth - 1), 0)
    asks = np.empty(len(order), np.int64)
    asks[order] = _whole(wanted, budget)
    return asks


def _whole(wanted: Floats, budget: int) -> Ints:
    wanted = wanted * (budget / wanted.sum())
    asks = wanted.astype(np.int64)
    asks[np.argsort(asks - wanted, kind="stable")[: budget - asks.sum()]] += 1
    return asks
