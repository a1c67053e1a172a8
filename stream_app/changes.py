"""The table of changes: what records, files and frames mean, in the one shape that the store and the file query take.

It has a row for each record, in the order read. A column that would hold only nulls may be left out, so that a large
file takes no more memory than it needs; `column` and `values_of` read either kind.
"""

from collections import Counter
from typing import Any, Literal, get_args

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from stream_app.outcomes import CATALOG_RECORDS, RATED_BY_USER, RETRACTED_BY_ID, Outcome, Reason
from stream_app.series import nulls, present

EventAction = Literal["rate", "retract", "announce", "hide", "show", "erase_user", "exclude", "include", "retire_board"]
Action = Literal[EventAction, "list", "delist"]  # the last two are those of the catalogue's records

WHOLE = 1000  # one rating, in the units of a share

SCHEMA: dict[str, Any] = {
    # What became of the record. These two are always present.
    "outcome": pl.Enum(get_args(Outcome)),
    "action": pl.Enum(get_args(Action)),  # null if it changes nothing; a filtered or unrated record may retract
    "reason": pl.Enum(get_args(Reason)),  # of a rejected record
    "message": pl.String,
    # Whom it concerns. An id that the action has no use for is null, and so is a user in input.nobody.
    "item": pl.String,  # null for an action on a user, a row's retraction, and a retraction by review id alone
    "user": pl.String,
    "review_id": pl.String,
    "id": pl.String,  # under blend it names the trial
    "ts": pl.Int64,  # microseconds since 1970; null in a file that tells none, and for a row with no time
    # The rating
    "level": pl.Int8,  # from 0; null for a rating that is spread over several levels
    "shares": pl.String,  # of such a rating: a JSON array with a whole number for each level, which sum to WHOLE
    "weight": pl.Int16,  # from 0 to WHOLE; null without input.weight, when a rating weighs WHOLE
    "boards": pl.String,  # the distinct filled templates, joined by NUL; the fixed boards go without saying
    "boards_skipped": pl.UInt8,  # templates that the record had no field for
    # Of an item's exclusion or inclusion: its ratings with from <= ts < to
    "from": pl.Int64,
    "to": pl.Int64,
    "retired": pl.String,  # the board that retire_board names
    # Of a record of the catalogue
    "of_catalog": pl.Boolean,  # true, also if it is rejected
    "key": pl.Binary,
    "document": pl.String,  # its fields, as a JSON object
    "unchanged": pl.String,  # the fields that Debezium left out, joined by NUL
    "parent": pl.String,
    "catalog_boards": pl.String,  # like `boards`
    # Where a rating is a database row
    "row": pl.Binary,  # its primary key
    # Of a Kafka record
    "offset": pl.Int64,
    "timestamp": pl.Int64,  # milliseconds since 1970, or 0 if unknown
}


def column(changes: pl.DataFrame, name: str) -> pl.Expr:
    if name in changes.columns:
        return pl.col(name)
    return pl.repeat(None, pl.len(), dtype=SCHEMA[name]).alias(name)


def values_of(changes: pl.DataFrame, name: str) -> pl.Series:
    return changes[name] if name in changes.columns else nulls(changes.height, SCHEMA[name])


def weighted_shares(shares: ArrayLike, weights: ArrayLike) -> NDArray[np.int64]:
    """What spread ratings add at each level. Each is rounded alone, half up, so that undoing one leaves no drift.

    >>> weighted_shares([[334, 333, 333]], [500])
    array([[167, 167, 167]])
    """
    return (np.asarray(shares, np.int64) * np.asarray(weights, np.int64)[..., None] + WHOLE // 2) // WHOLE


def tally(changes: pl.DataFrame) -> Counter[str]:
    """How many records there are of each outcome, and of each reason as `rejected:<reason>`."""
    tallies = Counter({"records": changes.height})
    tallies.update(dict(changes["outcome"].value_counts().rows()))
    if "reason" in changes:
        tallies.update({f"rejected:{why}": count for why, count in changes["reason"].value_counts().rows() if why})
    if "boards_skipped" in changes:
        tallies["boards_skipped"] = int(changes["boards_skipped"].cast(pl.Int64).sum())
    if "of_catalog" in changes:
        tallies[CATALOG_RECORDS] = changes["of_catalog"].count()
    if "id" in changes:
        by_id = present(changes["id"]) & ~present(values_of(changes, "review_id"))
        has_user = present(values_of(changes, "user"))
        tallies[RATED_BY_USER] = int((changes["outcome"] == "rated").filter(by_id & has_user).sum())
        tallies[RETRACTED_BY_ID] = int((changes["outcome"] == "retracted").filter(by_id & ~has_user).sum())
    return +tallies
