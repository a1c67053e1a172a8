"""Which recommender is really better: the second research question of Jasberg and Sizov (2017)."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from core.arrays import Flags, Floats
from core.uncertainty.agreement import TESTS, rejection_rates
from core.uncertainty.fits import TAIL, Gaussians
from core.uncertainty.rmse import (
    ALPHA,
    Distortion,
    Rmse,
    borderline_cases,
    independent_error,
    paired_error,
    rmse_distribution,
    trials_to_locate,
)
from stream_app.studies.pairs import Pairs

REPEATS = 2000  # of the resampled test: h is then known to half a point near 95%


@dataclass(frozen=True)
class Spread:
    rmse_mean: float
    rmse_sd: float


@dataclass(frozen=True)
class KindsTest:
    """One system's RMSE by re-ratings and by confidence ratings, on the pairs that have both."""

    re_rating: Spread
    confidence: Spread
    rejection_rates: dict[str, float]  # h, by test
    differ: bool  # whether any h passes 1 − α


@dataclass(frozen=True)
class System:
    name: str
    rmse_mean: float
    rmse_sd: float
    rmse_interval: list[float]  # holds 95% of the distribution
    rmse_observed: float  # on the trials as they are, each pair counting once
    best_case: Spread
    worst_case: Spread
    kinds: KindsTest | None


@dataclass(frozen=True)
class Order:
    better: str
    worse: str
    error_paired: float
    error_independent: float


@dataclass(frozen=True)
class Barrier:
    """The optimal predictor's RMSE, and the distortion that tells a copy from it at 5%, if any does."""

    rmse_mean: float
    rmse_sd: float
    distortion_paired: float | None
    distortion_independent: float | None


@dataclass(frozen=True)
class Evaluation:
    verdict: str
    scored: int  # user-item pairs
    systems: list[System]  # best first
    pairs: list[Order]
    magic_barrier: Barrier
    trials_to_locate: int  # for each user-item pair, before the first system's best and worst cases share 90%


@dataclass(frozen=True)
class Curves:
    """What the plots need beyond the report."""

    cases: dict[str, tuple[Rmse, Rmse, Rmse]]  # by system: expected, best and worst
    barrier: Rmse
    paired: Distortion
    independent: Distortion


def evaluate(
    pairs: Pairs, scored: Flags, predictions: dict[str, Floats], *, sigma: float | None, seed: int
) -> tuple[Evaluation, Curves]:
    """Each system's predictions are for the `scored` pairs, in order. `sigma` is for those rated once."""
    fits, rng = pairs.best_fits(sigma)[scored], np.random.default_rng(seed)
    bias = {name: predicted - fits.mu for name, predicted in predictions.items()}
    rmse = {name: rmse_distribution(bias[name], fits.sigma) for name in bias}
    names = sorted(rmse, key=lambda name: rmse[name].mean)
    curves = Curves(
        cases={name: (rmse[name], *borderline_cases(predictions[name], fits)) for name in names},
        barrier=rmse_distribution(np.zeros(len(fits)), fits.sigma),
        paired=Distortion.of(fits, paired=True),
        independent=Distortion.of(fits, paired=False),
    )
    systems = [
        _system(name, curves, bias[name], fits, _test_kinds(pairs, scored, predictions[name], rng)) for name in names
    ]
    orders = [
        Order(a, b, paired_error(bias[a], bias[b], fits.sigma), independent_error(rmse[a], rmse[b]))
        for a, b in combinations(names, 2)
    ]
    barrier = Barrier(curves.barrier.mean, curves.barrier.sd, curves.paired.needed, curves.independent.needed)
    trials = trials_to_locate(predictions[names[0]], fits)
    return Evaluation(_verdict(systems[0], orders, barrier), len(fits), systems, orders, barrier, trials), curves


def _system(name: str, curves: Curves, bias: Floats, fits: Gaussians, kinds: KindsTest | None) -> System:
    rmse, best, worst = curves.cases[name]
    interval = rmse.quantile(np.array([TAIL, 1 - TAIL])).tolist()
    observed = float(np.sqrt(np.mean(bias**2 + fits.sigma_ml**2)))
    return System(name, rmse.mean, rmse.sd, interval, observed, _spread(best), _spread(worst), kinds)


def _test_kinds(pairs: Pairs, scored: Flags, predicted: Floats, rng: np.random.Generator) -> KindsTest | None:
    both = pairs.rated_both_ways & scored
    if not both.any():
        return None
    kinds = [kind.fits[both] for kind in pairs.kinds]
    again, stated = (rmse_distribution(predicted[both[scored]] - fits.mu, fits.sigma) for fits in kinds)
    first, second = (max(2, round(float(np.median(fits.trials)))) for fits in kinds)
    rates = rejection_rates(again, stated, (first, second), REPEATS, rng).tolist()
    return KindsTest(_spread(again), _spread(stated), dict(zip(TESTS, rates, strict=True)), max(rates) > 1 - ALPHA)


def _spread(rmse: Rmse) -> Spread:
    return Spread(rmse.mean, rmse.sd)


def _verdict(best: System, orders: list[Order], barrier: Barrier) -> str:
    floor = (
        f"Its RMSE is {best.rmse_mean:.3f}, and the noise in the ratings allows no better than {barrier.rmse_mean:.3f}."
    )
    rivals = [order for order in orders if order.better == best.name]
    if not rivals:
        return f"{best.name} is the only system. {floor}"
    if close := [order for order in rivals if order.error_paired >= ALPHA]:
        risk = max(order.error_paired for order in close)
        return (
            f"No clear winner. {best.name} leads, but cannot be told from {', '.join(o.worse for o in close)}: "
            f"the noise in the ratings reverses the order up to {risk:.0%} of the time. {floor}"
        )
    apart = [order.worse for order in rivals if order.error_independent >= ALPHA]
    caveat = f" Scored on separate rounds of ratings, it could not be told from {', '.join(apart)}." if apart else ""
    return (
        f"{best.name} is really better: on the same ratings, each rival has under a 5% chance to win.{caveat} {floor}"
    )
