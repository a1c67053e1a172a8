"""Line recommenders' predictions up with the rated pairs. NaN marks a pair that one does not predict."""

from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from core.arrays import Flags, Floats
from stream_app.errors import BadInput
from stream_app.inputs.files.predictions import Predictions
from stream_app.studies.pairs import Pairs

PAPER_TRIALS = 5
FARTHEST = 1000  # from the scale, in lengths of the scale


def lined_up(pairs: Pairs, name: str, found: Predictions) -> tuple[Floats, int]:
    """A prediction for each pair, and how many were for pairs that nobody rated."""
    users, items = _codes(found.users, pairs.user_names), _codes(found.items, pairs.item_names)
    keys = pairs.key(users, items)
    places = np.minimum(np.searchsorted(pairs.keys, keys), len(pairs) - 1)
    rated = (users >= 0) & (items >= 0) & (pairs.keys[places] == keys)
    if not rated.any():
        first = f"Its first is user {found.users[0]}, item {found.items[0]}" if found.users else "It is empty"
        raise BadInput(f"{name} predicts none of the rated pairs. {first}; the ratings have {pairs.describe(0)}.")
    places, values, predictions = places[rated], found.values[rated], np.full(len(pairs), np.nan)
    predictions[places] = values
    if len(twice := places[predictions[places] != values]):
        raise BadInput(f"{name} has different predictions for {pairs.describe(twice[0])}. Keep one.")
    if len(far := places[np.abs(values - pairs.values.mean()) > FARTHEST * np.ptp(pairs.values)]):
        raise BadInput(f"{name} predicts {predictions[far[0]]:g} for {pairs.describe(far[0])}, far off the scale.")
    return predictions, int((~rated).sum())


def _codes(ids: list[str], names: list[str]) -> NDArray[np.int64]:
    codes = {name: code for code, name in enumerate(names)}
    return np.fromiter(map(codes.get, ids, repeat(-1)), np.int64, len(ids))


def trial_predictors(pairs: Pairs, min_trials: int) -> dict[str, Floats]:
    """Equation 6 of Jasberg and Sizov (2017): each pair's mean, then each of the trials that all pairs have."""
    enough = pairs.trials >= min_trials
    if not enough.any():
        raise BadInput(
            f"--trial-predictors {min_trials}: no pair has that many trials; the most is {pairs.trials.max()}."
        )
    ratings = pairs.values[pairs.trial_levels[np.argsort(pairs.trial_pairs, kind="stable")]]
    starts = np.where(enough, pairs.trials.cumsum() - pairs.trials, 0)
    predictors = {"mean": pairs.counts @ pairs.values / np.maximum(pairs.trials, 1)}
    for trial in range(min(PAPER_TRIALS, int(pairs.trials[enough].min()))):
        predictors[f"trial-{trial + 1}"] = ratings[starts + trial]
    return {name: np.where(enough, predicted, np.nan) for name, predicted in predictors.items()}


def shared_pairs(pairs: Pairs, predictions: dict[str, Floats], *, allow_gaps: bool) -> Flags:
    """The pairs that every system predicts. RMSEs over different pairs cannot be ranked."""
    covered = {name: ~np.isnan(predicted) for name, predicted in predictions.items()}
    shared, some = np.logical_and.reduce(list(covered.values())), np.logical_or.reduce(list(covered.values()))
    if not shared.any():
        raise BadInput("The predictions do not cover the same pairs: no rated pair is in all of them.")
    gaps = [
        f"{name} lacks {len(missing):,} of {some.sum():,}, such as {pairs.describe(int(missing[0]))}."
        for name, own in covered.items()
        if len(missing := np.flatnonzero(some & ~own))
    ]
    if gaps and not allow_gaps:
        fix = f"Fill the gaps, or pass --common to score the {shared.sum():,} that all cover."
        raise BadInput("\n".join(["The predictions do not cover the same pairs.", *gaps, fix]))
    return np.asarray(shared)
