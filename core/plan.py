"""Which items to spend a budget of ratings on."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray


def allocate(counts: ArrayLike, values: Sequence[float], *, k: int, budget: int) -> NDArray[np.int64]:
    """How many ratings to ask of each item."""
    items = len(np.asarray(counts))
    return np.asarray(budget // items + (np.arange(items) < budget % items))
