"""How far an observed mean may lie from the true one, and how likely two neighbours are in the wrong order."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from core.arrays import Floats

Z_95 = 1.959963984540054
# Imagined ratings at each end of the scale, as in Agresti and Coull's interval for a proportion. They give small and
# unanimous samples a spread, and widen the side on which a skewed sample hides its rare ratings.
END_WEIGHT = 1.0


@dataclass(frozen=True)
class MeanUncertainty:
    low: Floats  # each row's 95% interval for its true mean
    high: Floats
    next_higher: Floats  # one shorter: the probability that the next row's true mean is higher


def mean_uncertainty(counts: ArrayLike, values: ArrayLike) -> MeanUncertainty:
    """Intervals for the true means of histograms, and Equation 7 of Jasberg and Sizov (2017) between neighbours.

    `counts` has one row an item, and `values` the rating at each level.

    >>> rows = mean_uncertainty([[0, 0, 0, 0, 3], [2, 3, 10, 85, 200]], [1, 2, 3, 4, 5])
    >>> rows.low.round(2), rows.high.round(2), rows.next_higher.round(2)
    (array([2.8, 4.5]), array([5.  , 4.66]), array([0.7]))
    """
    scale = np.asarray(values, dtype=np.float64)
    observed = np.asarray(counts, dtype=np.float64).reshape(-1, len(scale))
    padded = observed.copy()
    padded[:, 0] += END_WEIGHT
    padded[:, -1] += END_WEIGHT
    size = padded.sum(axis=1)
    centre = padded @ scale / size
    variance = np.einsum("ij,ij->i", padded, (scale - centre[:, None]) ** 2) / size**2
    reach = Z_95 * np.sqrt(variance)
    ratings = observed.sum(axis=1)
    mean = np.divide(observed @ scale, ratings, out=centre.copy(), where=ratings > 0)
    lead = (centre[:-1] - centre[1:]) / np.sqrt(2 * (variance[:-1] + variance[1:]))
    return MeanUncertainty(
        low=np.maximum(np.minimum(centre - reach, mean), scale[0]),
        high=np.minimum(np.maximum(centre + reach, mean), scale[-1]),
        next_higher=np.fromiter(map(math.erfc, lead.tolist()), np.float64) / 2,  # spares the ranker SciPy's import
    )
