"""Pundit: the chance that one random rating of an item is in the top k of one random rating of each."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def top_k_probabilities(counts: ArrayLike, k: int) -> NDArray[np.float64]:
    """Each item's probability of being in the top k."""
    table = np.asarray(counts, dtype=float)
    if not len(table):
        return np.zeros(0)
    shares = table / table.sum(axis=1, keepdims=True)
    result = shares[:, -1].copy()
    for level in range(shares.shape[1] - 1):
        above = np.minimum(shares[:, level + 1 :].sum(axis=1), 1)
        if k >= len(table):
            result += shares[:, level]
        elif above.sum() < 4 * k + 100:
            prefix, suffix = np.zeros((2, len(table) + 1, k))
            prefix[0, 0] = suffix[0, 0] = 1
            for products, chances in ((prefix, above), (suffix, above[::-1])):
                for i, q in enumerate(chances):
                    products[i + 1] = products[i] * (1 - q)
                    products[i + 1, 1:] += products[i, :-1] * q
            result += shares[:, level] * (prefix[:-1] * suffix[-2::-1].cumsum(axis=1)[:, ::-1]).sum(axis=1)
    return np.asarray(result)
