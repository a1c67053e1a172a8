"""A file's ratings gathered by user-item pair, with a Gaussian for each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from core.arrays import Flags, Floats
from core.uncertainty.fits import Gaussians, fit_gaussians, tau
from stream_app.errors import BadInput
from stream_app.inputs.files.trials import Trials


@dataclass(frozen=True)
class Kind:
    """One way to see a person's uncertainty. Each array has an entry for every pair."""

    name: str
    covers: Flags
    counts: Floats
    fits: Gaussians  # of the pairs that it covers, and of those rated once


class Pairs:
    def __init__(self, trials: Trials, values: tuple[float, ...]) -> None:
        self.values, self.user_names, self.item_names = np.array(values, float), trials.user_names, trials.item_names
        self.keys, pair = np.unique(self.key(trials.users, trials.items), return_inverse=True)
        self.users, self.items = np.divmod(self.keys, len(self.item_names))
        plain = trials.levels >= 0
        self.trial_pairs, self.trial_levels = pair[plain], trials.levels[plain]
        cells = np.bincount(self.trial_pairs * len(values) + self.trial_levels, minlength=len(self) * len(values))
        self.counts = cells.reshape(len(self), -1).astype(np.float64)
        self.trials = np.bincount(self.trial_pairs, minlength=len(self))
        self.confidence = np.zeros(self.counts.shape)
        np.add.at(self.confidence, pair[~plain], tau(trials.weights))
        self.stated = np.bincount(pair[~plain], minlength=len(self)) > 0
        self.rated_once = (self.trials == 1) & ~self.stated
        self.rated_both_ways = (self.trials > 1) & self.stated

    def __len__(self) -> int:
        return len(self.keys)

    def key(self, users: NDArray[np.int64], items: NDArray[np.int64]) -> NDArray[np.int64]:
        return users * len(self.item_names) + items

    def describe(self, pair: int) -> str:
        return f"user {self.user_names[self.users[pair]]}, item {self.item_names[self.items[pair]]}"

    @cached_property
    def kinds(self) -> list[Kind]:
        """Those that the file has, re-ratings first."""
        kinds = []
        for name, covers, own in (
            ("re-ratings", self.trials > 1, self.counts),
            ("confidence", self.stated, self.confidence),
        ):
            if covers.any():
                counts = np.where(self.rated_once[:, None], self.counts, own)
                kinds.append(Kind(name, covers, counts, fit_gaussians(counts, self.values)))
        return kinds

    def best_fits(self, sigma: float | None) -> Gaussians:
        """Each pair by its re-ratings, or else its confidence. One rated once gets `sigma`, or else the pooled σ."""
        if not self.kinds:
            if sigma is None:
                raise BadInput(
                    "Each pair is rated once, so the file does not show how noisy its ratings are. "
                    "Give their standard deviation with --sigma; pundit noise measures it on a sample of re-ratings."
                )
            return fit_gaussians(self.counts, self.values, sigma)
        first, last = self.kinds[0], self.kinds[-1]
        fits = first.fits if first is last else first.fits.where(first.covers | self.rated_once, last.fits)
        return fits if sigma is None else fit_gaussians(self.counts, self.values, sigma).where(self.rated_once, fits)
