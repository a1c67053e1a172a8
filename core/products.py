"""The engine under both models: the chance that fewer than k of the other items succeed.

With q_j item j's chance, that is the sum of the first k coefficients of Π_j≠i (1 − q_j + q_j x). Algorithm 2 of
Liu et al. (2017) divides item i out of the whole product, which amplifies rounding by (q/(1 − q))^k. Nothing here does.
"""

import numpy as np

from core.arrays import Flags, Floats, Ints
from core.spectrum import CACHED, NEGLIGIBLE, by_spectrum

# The tree takes many rows at once, but its time grows with k and its rounding with the items.
TREE_ITEMS = 2048
TREE_K = 64


def surprise(expected: Floats, count: float) -> Floats:
    """Chernoff's exponent: e^−this bounds the chance of `count` successes, or a number further from `expected`."""
    expected = np.maximum(expected, 1e-200)
    return expected - count + count * np.log(count / expected) if count else expected


def surely_few(expected: Floats, k: int) -> Flags:
    """Whether fewer than k succeed, to double precision, given the sum of the chances."""
    return (expected < k) & (surprise(expected, k) > NEGLIGIBLE)


def surely_many(expected: Floats, k: int, exponent: float = NEGLIGIBLE) -> Flags:
    """Whether k or more succeed, whichever item is left out, but for a chance of e^−exponent."""
    return (expected > k) & (surprise(expected - 1, k - 1) > exponent)


def few_others(chances: Floats, k: int, copies: Ints | None = None) -> Floats:
    """For each row of independent chances, and each item in it, P(fewer than k of the others succeed).

    A column stands for `copies` like items, one by default. The order of the columns changes no bit of the result,
    and equal chances get equal results.

    >>> few_others(np.array([[0.5, 0.5, 1.0]]), k=2)
    array([[0.5 , 0.5 , 0.75]])
    """
    items = chances.shape[1] if copies is None else int(copies.sum())
    if k >= items or not len(chances):
        return np.ones_like(chances)
    if items > TREE_ITEMS or k > TREE_K:
        return np.stack([by_spectrum(row, k, copies) for row in chances])
    if copies is not None:
        return few_others(np.repeat(chances, copies, axis=1), k)[:, copies.cumsum() - 1]
    step = CACHED // items
    return np.concatenate([_in_order(chances[start : start + step], k) for start in range(0, len(chances), step)])


def _in_order(chances: Floats, k: int) -> Floats:
    """The tree over falling chances. Zeros come last, where any number of them round alike."""
    rows, items = chances.shape
    order = (np.argsort(-chances, axis=1) + items * np.arange(rows)[:, None]).T
    leaves = np.zeros((1 << (items - 1).bit_length(), rows))
    leaves[:items] = ordered = chances.take(order)
    place = np.arange(chances.size).reshape(items, rows)
    place[1:] *= ordered[1:] != ordered[:-1]
    first_equal = np.maximum.accumulate(place)
    result = np.empty(chances.size)
    result[order] = _by_tree(leaves, k).take(first_equal)
    return result.reshape(rows, items)


def _by_tree(leaves: Floats, k: int) -> Floats:
    """Multiply up a binary tree, cut at x^k, then hand each node the product of all outside it. No term is negative.

    `leaves` is items × rows, the items a power of two. A layer is coefficient × side × node × row.
    """
    layers = []
    products = np.stack([1 - leaves, leaves][:k])
    while products.shape[1] > 1:
        layer = products.reshape(len(products), 2, -1, leaves.shape[1])
        layers.append(layer)
        products = np.zeros((min(2 * len(layer) - 1, k), *layer.shape[2:]))
        for power, left in enumerate(layer[:, 0]):
            reached = products[power : power + len(layer)]
            reached += left * layer[: len(reached), 1]
    room = np.ones_like(products)  # room[m]: P(fewer than k − m succeed outside this node)
    for layer in reversed(layers):
        below = np.zeros_like(layer)
        for power, sibling in enumerate(layer[:, ::-1]):
            reached = room[power : power + len(layer), None]
            below[: len(reached)] += sibling * reached
        room = below.reshape(len(layer), -1, leaves.shape[1])
    return np.asarray(room[0])
