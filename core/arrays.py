"""Array types, and the check on histograms that come from a caller."""

import operator

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]


def as_histograms(counts: ArrayLike) -> Floats:
    """`counts` as a table of floats, one row an item and one column a level."""
    try:
        table = np.asarray(counts, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        raise ValueError("counts must be rows of numbers, all of one length") from None
    if table.shape == (0,):
        return np.zeros((0, 1))
    if table.ndim != 2 or not table.shape[1]:
        raise ValueError(f"counts must have one row an item and one column a level, not the shape {table.shape}")
    if table.size and not 0 <= table.min() <= table.max() < 1e300:
        raise ValueError("counts must be finite and not negative")
    return table


def as_positive(name: str, number: int) -> int:
    if not hasattr(number, "__index__") or number < 1:
        raise ValueError(f"{name} must be a whole number, 1 or more, not {number!r}")
    return operator.index(number)
