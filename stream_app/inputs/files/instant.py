"""The instant at which a file is looked at: what had happened by then, and how much each rating still counts."""

import time

import polars as pl

from core.ageing import weights_of
from stream_app.changes import column
from stream_app.errors import BadInput
from stream_app.inputs.files.scan import Scan
from stream_app.inputs.times import as_datetime, time_of_option
from stream_app.settings import Ageing


def instant_of(given: object, date_order: str | None) -> int:
    """Microseconds, from "now" or from anything that a rating's time may be."""
    if given == "now":
        return time.time_ns() // 1000
    return time_of_option("--at", given, date_order)


def iso(ts: int) -> str:
    return as_datetime(ts).isoformat().replace("+00:00", "Z")


def rating_times(found: Scan, needed_by: str) -> pl.Series:
    """One for each rating or histogram, or null. Stops if there are such, but none has a time."""
    changes = found.changes
    is_rating = pl.col("counts").is_not_null() if "counts" in changes else pl.col("action") == "rate"
    ts = changes.select(column(changes, "ts").filter(is_rating)).to_series()
    if len(ts) and ts.null_count() == len(ts):
        raise BadInput(f"{needed_by} needs the ratings' times, and {found.name} has none. Name that column with --ts.")
    return ts


def happened_by(at: int, found: Scan) -> pl.Expr:
    """An erasure holds at every instant, so that no look back shows that user. So does an event with no time."""
    ts = rating_times(found, "--at")
    if len(ts) and (ts > at).all():
        first = iso(ts.drop_nulls().sort()[0])
        raise BadInput(f"--at is {iso(at)}, but the first rating in {found.name} is of {first}. Give a later time.")
    return (column(found.changes, "ts") <= at).fill_null(True) | (pl.col("action") == "erase_user")


def aged(rows: pl.DataFrame, found: Scan, at: int, ageing: Ageing) -> pl.DataFrame:
    """The rows that still count, with the column `age_weight`. One with no time does not."""
    ts = found.changes.select(column(found.changes, "ts")).to_series().gather(rows["line"])
    weights = weights_of(at - ts.fill_null(at).to_numpy(), *ageing) * ts.is_not_null().to_numpy()
    return rows.with_columns(age_weight=weights).filter(pl.col("age_weight") > 0)
