"""Re-ratings against confidence ratings, on the pairs that have both: Jasberg and Sizov (2017), section 4.3."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.uncertainty.agreement import TESTS, as_samples, p_values
from core.uncertainty.fits import Gaussians
from core.uncertainty.noise import PERCENTILES, Codes, percentile_spread, split_by
from core.uncertainty.rmse import ALPHA
from stream_app.studies.pairs import Pairs

RESAMPLES = 200


@dataclass(frozen=True)
class Tally:
    tested: int
    rejected: int


Tallies = dict[str, Tally]  # by test


@dataclass(frozen=True)
class IntervalGain:
    """Equation 8: a re-rating interval's length less the confidence interval's. Positive favours confidence."""

    mean: float
    share_positive: float
    differences: list[float]
    significant: list[bool]  # whether the parameter itself differs, by Welch's test for μ and Levene's for σ


@dataclass(frozen=True)
class NoiseAgreement:
    """For the users, or for the items."""

    tests: Tallies  # Table 2
    delta_q: list[float]  # at each percentile, averaged. Positive favours confidence
    delta_q_each: dict[str, list[float]]


@dataclass(frozen=True)
class Agreement:
    pairs: int
    ratings: Tallies
    ratings_by_item: dict[str, Tallies]  # Table 1
    mu: IntervalGain
    sigma: IntervalGain
    percentiles: list[int]
    users: NoiseAgreement
    items: NoiseAgreement


def compare_kinds(pairs: Pairs, rng: np.random.Generator) -> Agreement | None:
    both = pairs.rated_both_ways
    if not both.any():
        return None
    again, stated = (kind.fits[both] for kind in pairs.kinds)
    p = p_values(*(as_samples(kind.counts[both], pairs.values) for kind in pairs.kinds))
    users, items = pairs.users[both], pairs.items[both]
    return Agreement(
        pairs=len(p),
        ratings=_tally(p),
        ratings_by_item={pairs.item_names[item]: _tally(rows) for item, rows in split_by(items, p).items()},
        mu=_gain(again.mu_high - again.mu_low, stated.mu_high - stated.mu_low, p[:, TESTS.index("welch")]),
        sigma=_gain(
            again.sigma_high - again.sigma_low, stated.sigma_high - stated.sigma_low, p[:, TESTS.index("levene")]
        ),
        percentiles=PERCENTILES.tolist(),
        users=_compare_noise(again, stated, users, pairs.user_names, rng),
        items=_compare_noise(again, stated, items, pairs.item_names, rng),
    )


def _tally(p: Floats) -> Tallies:
    return dict(zip(TESTS, map(Tally, (p >= 0).sum(axis=0).tolist(), (p < ALPHA).sum(axis=0).tolist()), strict=True))


def _gain(again: Floats, stated: Floats, p: Floats) -> IntervalGain:
    gain = again - stated
    return IntervalGain(float(gain.mean()), float((gain > 0).mean()), gain.tolist(), (p < ALPHA).tolist())


def _compare_noise(
    again: Gaussians, stated: Gaussians, owners: Codes, names: list[str], rng: np.random.Generator
) -> NoiseAgreement:
    first, second = (split_by(owners, fits.sigma_ml) for fits in (again, stated))
    delta = percentile_spread(again, owners, RESAMPLES, rng) - percentile_spread(stated, owners, RESAMPLES, rng)
    return NoiseAgreement(
        tests=_tally(p_values(list(first.values()), list(second.values()))),
        delta_q=delta.mean(axis=0).tolist(),
        delta_q_each=dict(zip((names[owner] for owner in first), delta.round(6).tolist(), strict=True)),
    )
