"""Every rating in a file, repeats kept, for the study of human uncertainty."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_app.errors import BadInput
from stream_app.inputs.files.counting import matrix
from stream_app.inputs.files.excluded import exclusions_in_force, is_excluded
from stream_app.inputs.files.hashing import coded
from stream_app.inputs.files.scan import Scan
from stream_app.inputs.files.standing import erased_users, in_time_order, without

SPREAD = -1  # the level of a confidence rating


@dataclass(frozen=True)
class Trials:
    """One entry a rating, in time and then file order."""

    users: NDArray[np.int64]  # places in `user_names`
    items: NDArray[np.int64]  # places in `item_names`
    levels: NDArray[np.int64]  # from 0, or SPREAD for a confidence rating
    weights: NDArray[np.float64]  # a row for each confidence rating, in order: its weights as given
    user_names: list[str]
    item_names: list[str]


def trials_of(found: Scan, levels: int) -> Trials:
    """From a scan `as_given`. Erased and excluded ratings are left out. Filtered rows and retractions undo nothing."""
    ratings = in_time_order(without(found.changes, erased_users(found.changes)).filter(action="rate"), found.now)
    if not (exclusions := exclusions_in_force(found.changes, found.now)).is_empty():
        ratings = ratings.filter(~is_excluded(ratings, exclusions, found.now))
    if ratings.is_empty():
        raise BadInput(f"{found.name} holds no ratings.")
    if "user" not in ratings:
        raise BadInput(f"Each rating in {found.name} needs a user. Name that column with --user.")
    if lacking := ratings["user"].null_count():
        raise BadInput(
            f"Each rating in {found.name} needs a user, but {lacking:,} of {ratings.height:,} have none, or one that "
            "input.nobody lists, such as 0 or guest. Remove those rows, or set input.nobody = []."
        )
    user_names, users = coded(ratings["user"])
    item_names, items = coded(ratings["item"])
    level = pl.col("level")
    weights = np.empty((0, levels))
    if "weights" in ratings:
        level = pl.when(pl.col("weights").is_null()).then(level).otherwise(SPREAD)
        weights = matrix(ratings["weights"].drop_nulls(), levels).astype(np.float64)
    chosen = ratings.select(level.cast(pl.Int64)).to_series().to_numpy()
    return Trials(users.astype(np.int64), items.astype(np.int64), chosen, weights, user_names, item_names)
