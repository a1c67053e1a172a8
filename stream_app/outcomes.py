"""What can become of a record. Every record that is read has exactly one outcome."""

from collections.abc import Mapping
from typing import Literal

Outcome = Literal[
    "rated",
    "retracted",
    "announced",
    "hidden",
    "shown",
    "erased",
    "excluded",
    "included",
    "retired",
    "listed",  # this and the next are the catalogue's
    "delisted",  # by a tombstone, a row's delete or catalog.filter
    "unrated",  # its rating is one of input.unrated, or a row's NULL
    "filtered",  # it fails input.filter
    "ignored",  # its action is `ignore`, or it changes no row
    "rejected",
]

# Why a record was rejected
Reason = Literal[
    "malformed",
    "too_large",
    "missing_field",
    "ambiguous",
    "bad_id",
    "bad_rating",
    "bad_weight",
    "bad_time",
    "bad_action",
    "bad_board",
]

BEFORE_MIGRATION = "before_migration"  # the outcome of a record that format 1 accepted, as it did not say more

CATALOG_RECORDS = "catalog_records"  # a tally: how many of the records were the catalogue's

# Two tallies beside the outcomes, which together show that `id` is really a review's id
RATED_BY_USER = "rated_by_user_with_id"
RETRACTED_BY_ID = "retracted_by_id_alone"


def advice(tallies: Mapping[str, int]) -> list[str]:
    """What the tallies of `changes.tally` show to be valid, but probably not what was meant."""
    if not (tallies.get(RATED_BY_USER) and tallies.get(RETRACTED_BY_ID)):
        return []
    return [
        f"{tallies[RETRACTED_BY_ID]:,} retractions name only an id, but ratings name a user, and an id does not find "
        'those. If the id names a review, set review_id = "id" in [input.fields].'
    ]
