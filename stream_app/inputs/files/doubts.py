"""What is valid in a file or a topic, but probably not what was meant."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from stream_app.changes import column
from stream_app.settings import Input
from stream_app.settings.source import folded

HABIT = 200_000  # rows that are enough to show one
LOOKALIKES_SHOWN = 12
ROUNDED_ID = r"^[0-9][.,][0-9]+[Ee]\+[0-9]+$"
# Folded names that are not sure enough to be read unasked
LIKELY_USER = re.compile(r"(user|customer|author)?email(address)?|(author|respondent|rater|member|account)id")
LIKELY_TIME = re.compile(r".*(date|time|modified|updated|edited|created|submitted|ratedat).*")
TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


class Routine(str):
    """A note that most good files get. Commands print it like any other, but Python's `rank` does not warn of it."""


def doubts(changes: pl.DataFrame, source: Input) -> Iterator[str]:
    """About changes that each have an action."""
    if source.filter and not changes["action"].is_in(["rate", "announce"]).any():
        yield "Nothing counts as a rating. Check the filter: --where or input.filter."
    first = changes.head(HABIT)
    for name in ("item", "user", "review_id", "id"):
        if name in first and first[name].str.contains(ROUNDED_ID).any():
            yield f"A spreadsheet seems to have rounded {name}s, as in 9.78E+12, so different ones may be equal."
    if ends_in_total(changes):
        yield f"The last row, {changes['item'][-1]}, is ranked as an item. If it is a total, remove it."
    elif ends_in_sum(changes):
        yield f"The last row, {changes['item'][-1]}, is the sum of the others. If it is no item, remove it."


def unread_columns(columns: Sequence[str], found: Mapping[str, str], source: Input) -> Iterator[str]:
    """About a user or a time that a file seems to have, though none was `found`. Without a rater, no time decides."""
    unread = [name for name in columns if name not in found.values()]
    sought = {"user": (LIKELY_USER, "tells who rated")}
    if found.keys() & {"user", "review_id", "id"}:
        sought["ts"] = (LIKELY_TIME, "tells which rating is the newest")
    for field, (pattern, meaning) in sought.items():
        likely = [name for name in unread if pattern.fullmatch(folded(name))]
        if likely and field not in found and getattr(source.fields, field) is None:
            yield f'The column {likely[0]} is not read. If it {meaning}, give --{field} "{likely[0]}".'


def lookalikes(ids: pl.Series, field: str, *, named: bool = True) -> list[str]:
    """A doubt about ids that count apart, but that someone may have typed for the same thing."""
    worded = ids.filter(ids.str.contains("[^0-9]"))
    distinct = worded.unique().to_frame("id")
    plain = pl.col("id").str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", "")
    alike = distinct.with_columns(plain=plain).filter(pl.col("plain").is_duplicated()).sort("plain", "id")["id"]
    if alike.is_empty():
        return []
    # Escapes show how two spellings of one accent differ.
    shown = [repr(id) if unicodedata.is_normalized("NFC", id) else ascii(id) for id in alike.head(LOOKALIKES_SHOWN)]
    names = ": " + ", ".join(shown) + ", ..." * (len(alike) > len(shown)) if named else ""
    differ = "differ only in letter case, in spaces or in how an accent is encoded"
    return [f"{len(alike):,} {field} ids {differ}, and count apart{names}."]


def id_is_the_items(changes: pl.DataFrame) -> bool:
    """Whether no item has two ids, while most ratings that go by their id would replace another."""
    if "id" not in changes:
        return False
    first = changes.head(HABIT)
    by_id = first.filter(pl.col("id").is_not_null(), *(column(first, name).is_null() for name in ("user", "review_id")))
    if (by_id["action"] == "retract").any():  # only a rating's own id is retracted
        return False
    ratings = by_id.filter(action="rate")
    items = ratings["item"].n_unique()
    return 2 * items < ratings.height and ratings.n_unique(["item", "id"]) == items


def ends_in_total(changes: pl.DataFrame) -> bool:
    """Whether the last row counts, and is named as a total."""
    if changes.is_empty() or changes["action"][-1] not in ("rate", "announce"):
        return False
    return bool(TOTAL.fullmatch(changes["item"][-1]))


def ends_in_sum(changes: pl.DataFrame, *, skipped: bool = False) -> bool:
    """Whether the last histogram adds up two or more above it. If rows were `skipped`, it may hold theirs too."""
    if "counts" not in changes or changes.height < 3 or not (last := changes["counts"][-1]).sum():
        return False
    beyond = [2 * count - changes["counts"].list.get(level).sum() for level, count in enumerate(last)]
    return min(beyond) >= 0 if skipped else not any(beyond)
