"""What an item's ratings say of its true mean: a Dirichlet posterior, under a prior fitted to its board.

Means here run from 0 at the lowest level to 1 at the highest. Tables are item × level.
"""

import math

import numpy as np

from core.arrays import Flags, Floats, Ints

# The prior's weight is in ratings. A board with little to go on gets the usual one.
USUAL_WEIGHT, LEAST_WEIGHT, MOST_WEIGHT = 5.0, 3.0, 100.0
_USUAL_ITEMS = 3  # how many well-rated items it takes to count as much as the usual weight

# Nodes of the inversion integral: close together near the real axis, and spreading geometrically away from it.
_SPREAD = (np.arange(28) + 0.5) / 4
_HEIGHTS, _WIDTHS = 1.08 * np.sinh(_SPREAD), 1.08 * np.cosh(_SPREAD) / 4
_LONGEST_PHASE = 14  # a term that has turned this far oscillates faster than the nodes can follow, and sums to nothing
_LOG_LEAST = -30  # a tail below e^this is taken for 0
_PAIRS = 2048  # of an item and an edge, worked on together so that they stay in the processor's cache


def fit_prior(counts: Floats, copies: Ints) -> Floats:
    """The prior as imagined ratings at each level. A row of `counts` stands for `copies` like items.

    Its shape is the board's typical histogram. Its weight w makes true means vary between items as they do on the
    board: by 1/(w + 1) of the variance of single ratings. One of the w ratings is spread evenly, so that no level is
    ruled out.
    """
    levels, totals = counts.shape[1], counts.sum(axis=1)
    shares, copies, totals = counts[totals > 0] / totals[totals > 0, None], copies[totals > 0], totals[totals > 0]
    scale = np.linspace(0, 1, levels)
    means, repeated = np.einsum("il,l->i", shares, scale), np.maximum(1 - 1 / totals, 0)
    between = usual = 1 / (USUAL_WEIGHT + 1)
    for _ in range(8):
        reliability = between / (between + (1 - between) / totals)
        typical = np.einsum("i,il->l", copies * reliability, shares) + usual / levels
        typical /= typical.sum()
        centre = typical @ scale
        excess = (means - centre) ** 2 / (typical @ (scale - centre) ** 2) - 1 / totals
        trust = copies * repeated * reliability**2
        between = ((trust * excess).sum() + _USUAL_ITEMS * usual) / ((trust * repeated).sum() + _USUAL_ITEMS)
        between = min(max(between, 1 / (MOST_WEIGHT + 1)), 1 / (LEAST_WEIGHT + 1))
    return np.asarray((1 / between - 2) * typical + 1 / levels)


def moments(posterior: Floats) -> tuple[Floats, Floats]:
    """The mean and the standard deviation of each item's true mean."""
    scale, weight = np.linspace(0, 1, posterior.shape[1]), posterior.sum(axis=1)
    mean = np.einsum("il,l->i", posterior, scale) / weight
    variance = np.einsum("il,il->i", posterior, (scale - mean[:, None]) ** 2) / weight
    return mean, np.sqrt(variance / (weight + 1))


def chance_above(posterior: Floats, edges: Floats) -> Floats:
    """P(true mean > edge), edge × item, for edges from 0 to 1. Good to about 0.003, and to 1% of a small tail."""
    mean = np.einsum("il,l->i", posterior, np.linspace(0, 1, posterior.shape[1])) / posterior.sum(axis=1)
    result = np.asarray(edges[:, None] < mean, dtype=np.float64)
    inner = np.flatnonzero((edges > 0) & (edges < 1))
    step = max(_PAIRS // max(len(inner), 1), 256)
    for start in range(0, len(posterior), step):
        part = slice(start, start + step)
        below = edges[inner, None] < mean[part]
        upper = _upper_tail(posterior[part], edges[inner], ~below)
        result[inner, part] += upper - _upper_tail(posterior[part, ::-1], 1 - edges[inner], below)
    return result


def _upper_tail(posterior: Floats, edges: Floats, wanted: Flags) -> Floats:
    """P(true mean > edge) where wanted, else 0.

    With G_l ~ Gamma(α_l), the mean is above x when Y = Σ G_l·(v_l − x) is positive, and Y has the moment generating
    function M(s) = Π (1 − s·(v_l − x))^−α_l. So the tail is the integral of M(s)/(2πi·s) up any line s = c·(1 + iy).
    It is best behaved where M(c)/c is least. Taking c from a short list lets the items share their logarithms.
    """
    result = np.zeros(wanted.shape)
    items = np.flatnonzero(wanted.any(axis=0))
    if not len(items):
        return result
    posterior, edges = posterior[items], edges[:, None, None]
    tilts = 2 / 3 * 0.5 ** np.arange(math.log2(posterior.sum(axis=1).max()) + 1)
    slopes = tilts[:, None] * (np.linspace(0, 1, posterior.shape[1]) - edges) / (1 - edges)  # edge × tilt × level
    log_bound = -posterior @ np.log1p(-slopes).transpose(0, 2, 1)  # edge × item × tilt: Chernoff's
    choice = (log_bound - np.log(tilts)).argmin(axis=2)
    matters = np.take_along_axis(log_bound, choice[..., None], axis=2)[..., 0] > _LOG_LEAST
    edge, item = np.nonzero(wanted[:, items] & matters)
    lines, line = np.unique(edge * len(tilts) + choice[edge, item], return_inverse=True)
    result[edge, items[item]] = _integrals(posterior[item], slopes.reshape(-1, posterior.shape[1])[lines], line)
    return result


def _integrals(posterior: Floats, slopes: Floats, line: Ints) -> Floats:
    """Row i's integral along line[i], where `slopes` holds c·(v_l − x) for each line and level."""
    from scipy.sparse import csr_array

    rows, levels = posterior.shape
    slopes = slopes.reshape(-1, 1)
    columns = (line[:, None] * levels + np.arange(levels)).ravel()
    on_its_line = csr_array((-posterior.ravel(), columns, np.arange(rows + 1) * levels), shape=(rows, len(slopes)))
    # The sums over the levels cancel and need double precision. The rest is several times faster in single.
    log_size = (on_its_line @ (np.log1p(slopes * (slopes * (1 + _HEIGHTS**2) - 2)) / 2)).astype(np.float32)
    phase = (on_its_line @ np.arctan2(-slopes * _HEIGHTS, 1 - slopes)).astype(np.float32)
    log_size -= np.square(np.square(phase / _LONGEST_PHASE))
    phase -= np.arctan(_HEIGHTS).astype(np.float32)
    terms = np.exp(np.maximum(log_size, 2 * _LOG_LEAST)) * np.cos(phase)
    widths = _WIDTHS / np.hypot(1, _HEIGHTS) / np.pi
    return np.asarray(np.clip(np.einsum("in,n->i", terms, widths.astype(np.float32)), 0, 1))
