"""How much people disagree with themselves: the first research question of Jasberg and Sizov (2017)."""

from dataclasses import dataclass

import msgspec
import numpy as np

from core.arrays import Floats
from core.means import Z_95
from core.uncertainty.fits import Gaussians, trials_needed
from core.uncertainty.noise import Codes, NoiseLaws, category_shares, fit_noise_laws, split_by
from stream_app.errors import BadInput
from stream_app.studies.agreement import Agreement, compare_kinds
from stream_app.studies.pairs import Kind, Pairs

PRECISIONS = (0.5, 0.25, 0.1)  # in steps of the scale


class PairFit(msgspec.Struct, frozen=True, gc=False):  # a Struct, as there may be millions
    user: str
    item: str
    trials: float
    mu: float
    mu_low: float
    mu_high: float
    sigma: float
    sigma_low: float
    sigma_high: float
    sigma_ml: float


@dataclass(frozen=True)
class OwnerNoise:
    """One user's, or one item's."""

    name: str
    pairs: int
    sigma: float
    laws: NoiseLaws | None


@dataclass(frozen=True)
class TrialsNeeded:
    precision: float
    for_mu: int
    for_sigma: int


@dataclass(frozen=True)
class KindNoise:
    """What one kind of rating shows."""

    kind: str
    pairs: int
    unanimous: int  # pairs whose trials all agree
    sigma: float
    laws: NoiseLaws | None
    user_categories: list[float]  # the shares who use at most one, two, or more levels for one item
    pair_categories: list[float]
    trials_needed: list[TrialsNeeded]
    users: list[OwnerNoise]  # noisiest first
    items: list[OwnerNoise]
    fits: list[PairFit]


@dataclass(frozen=True)
class Noise:
    verdict: str
    rated_once: int  # pairs left out
    kinds: list[KindNoise]
    agreement: Agreement | None  # where pairs have both kinds


def measure_noise(pairs: Pairs, precision: float | None, seed: int) -> Noise:
    if not pairs.kinds:
        raise BadInput(
            f"Each of the {len(pairs):,} user-item pairs is rated once, which shows no noise. "
            "This needs users who rate an item again, or a confidence column."
        )
    step = pairs.values[1] - pairs.values[0]
    precisions = [precision] if precision else [round(float(share * step), 9) for share in PRECISIONS]
    kinds = [_kind_noise(pairs, kind, precisions) for kind in pairs.kinds]
    agreement = compare_kinds(pairs, np.random.default_rng(seed))
    return Noise(_verdict(kinds, agreement), int(pairs.rated_once.sum()), kinds, agreement)


def _kind_noise(pairs: Pairs, kind: Kind, precisions: list[float]) -> KindNoise:
    fits, counts = kind.fits[kind.covers], kind.counts[kind.covers]
    users, items = pairs.users[kind.covers], pairs.items[kind.covers]
    names = [pairs.user_names[user] for user in users.tolist()], [pairs.item_names[item] for item in items.tolist()]
    columns = (getattr(fits, name).tolist() for name in PairFit.__struct_fields__[2:])
    return KindNoise(
        kind=kind.name,
        pairs=len(fits),
        unanimous=int((np.count_nonzero(counts, axis=1) == 1).sum()),
        sigma=fits.pooled_sigma,
        laws=fit_noise_laws(fits.sigma_ml),
        user_categories=category_shares(counts, users).tolist(),
        pair_categories=category_shares(counts, np.arange(len(fits))).tolist(),
        trials_needed=[TrialsNeeded(h, *trials_needed(fits.pooled_sigma, h)) for h in precisions],
        users=_owners(fits, users, pairs.user_names),
        items=_owners(fits, items, pairs.item_names),
        fits=list(map(PairFit, *names, *columns)),
    )


def _owners(fits: Gaussians, owners: Codes, names: list[str]) -> list[OwnerNoise]:
    sigmas: Floats = np.sqrt(np.bincount(owners, fits.sigma**2) / np.maximum(np.bincount(owners), 1))
    noises = (
        OwnerNoise(names[owner], len(own), float(sigmas[owner]), fit_noise_laws(own))
        for owner, own in split_by(owners, fits.sigma_ml).items()
    )
    return sorted(noises, key=lambda noise: (-noise.sigma, noise.name))


def _verdict(kinds: list[KindNoise], agreement: Agreement | None) -> str:
    first = kinds[0]
    verdict = (
        f"One rating lies up to ±{Z_95 * first.sigma:.2g} from what its user thinks on average "
        f"(σ = {first.sigma:.2f}; {1 - first.unanimous / first.pairs:.0%} of pairs use more than one level). "
        f"No recommender can expect an RMSE below about {first.sigma:.2f} on these ratings."
    )
    if agreement and (means := agreement.ratings["welch"]).tested:
        verdict += (
            f" Confidence ratings have σ = {kinds[1].sigma:.2f}, and a different mean from the re-ratings in "
            f"{means.rejected / means.tested:.0%} of the pairs tested, where chance alone gives about 5%."
        )
    return verdict
