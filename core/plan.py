"""Which items to spend a budget of ratings on, so as to find the true top k."""

import numpy as np

from core.arrays import Floats, Ints, as_positive
from core.confidence import Confidence

# A rating's worth is in proportion to how far it narrows the item's mean, which falls as the evidence to this power.
DECAY = 1.5


def allocate(judged: Confidence, budget: int) -> Ints:
    """How many ratings to ask of each item: each goes where it is worth most, given those already asked for.

    The asks sum to `budget`. Of like items, the earlier ones get any odd ratings.

    >>> from core.confidence import confidence
    >>> allocate(confidence([[40, 60], [39, 61], [90, 10]], k=1), budget=100)
    array([50, 50,  0])
    """
    budget = as_positive("budget", budget)
    if not len(judged.priority):
        raise ValueError("there are no items to ask about")
    # Every item that is asked ends with its next rating worth the same, and so with evidence · growth · level.
    order = np.argsort(-judged.priority, kind="stable")
    evidence, growth = judged.evidence[order], judged.priority[order] ** (1 / DECAY)
    level = ((budget + evidence.cumsum()) / (evidence * growth).cumsum()).min()
    asks = np.zeros(len(order), np.int64)
    asks[order] = _whole(np.maximum(evidence * (growth * level - 1), 0), budget)
    return asks


def _whole(wanted: Floats, budget: int) -> Ints:
    """Round by largest remainder."""
    wanted = wanted * (budget / wanted.sum())
    asks: Ints = wanted.astype(np.int64)
    asks[np.argsort(asks - wanted, kind="stable")[: budget - asks.sum()]] += 1
    return asks
