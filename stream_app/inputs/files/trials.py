"""Every rating in a file, repeats kept, for the study of human uncertainty."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stream_app.errors import BadInput
from stream_app.inputs.file_options import FileOptions
from stream_app.inputs.files.hashing import coded
from stream_app.inputs.files.histograms import in_time_order, matrix, without_erased
from stream_app.inputs.files.scan import SPREAD, is_action, scan
from stream_app.settings import Settings


@dataclass(frozen=True)
class Trials:
    """One entry a rating, in time and then file order."""

    users: NDArray[np.int64]  # places in `user_names`
    items: NDArray[np.int64]  # places in `item_names`
    levels: NDArray[np.int64]  # from 0, or -1 for a confidence rating
    weights: NDArray[np.float64]  # a row for each confidence rating, in order: its weights as given
    user_names: list[str]
    item_names: list[str]


def read_trials(path: Path, settings: Settings, options: FileOptions) -> Trials:
    """Erased users are left out. So are filtered rows and retractions, which here undo nothing."""
    if options.counts:
        raise BadInput("Histograms do not say who rated what. Give a file of single ratings, without --counts.")
    found = scan(path, settings, options)
    events = without_erased(found.events)
    ratings = in_time_order(events.filter(is_action(events, "rate")), found.now)
    if ratings.is_empty():
        raise BadInput(f"{found.name} holds no ratings.")
    if "user" not in ratings or ratings["user"].has_nulls():
        raise BadInput(f"Each rating in {found.name} needs a user. Name that column with --user.")
    (user_names, users), (item_names, items) = coded(ratings["user"]), coded(ratings["item"])
    levels, weights = ratings["level"].to_numpy().astype(np.int64), np.empty((0, settings.scale.levels))
    if "weights" in ratings:
        levels[ratings["weights"].is_not_null().to_numpy()] = SPREAD
        weights = matrix(ratings["weights"].drop_nulls(), settings.scale.levels).astype(np.float64)
    return Trials(users.astype(np.int64), items.astype(np.int64), levels, weights, user_names, item_names)
