"""What is valid in a file or a topic, but probably not what was meant."""

import re
from collections.abc import Iterator

import polars as pl

from stream_app.settings import Input

HABIT = 200_000  # rows that are enough to show one
ROUNDED_ID = r"^[0-9][.,][0-9]+[Ee]\+[0-9]+$"
TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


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


def ends_in_total(changes: pl.DataFrame) -> bool:
    """Whether the last row counts, and is named as a total."""
    last = changes.tail(1).filter(pl.col("action").is_in(["rate", "announce"]))
    return not last.is_empty() and bool(TOTAL.fullmatch(last["item"][0]))


def ends_in_sum(changes: pl.DataFrame, *, skipped: bool = False) -> bool:
    """Whether the last histogram adds up two or more above it. If rows were `skipped`, it may hold theirs too."""
    if "counts" not in changes or changes.height < 3 or not (last := changes["counts"][-1]).sum():
        return False
    beyond = [2 * count - changes["counts"].list.get(level).sum() for level, count in enumerate(last)]
    return min(beyond) >= 0 if skipped else not any(beyond)
