"""Which of a file's ratings its exclusions cover, as docs/trust.md says. The store's Lua decides the same way."""

import numpy as np
import polars as pl

from stream_app.changes import column
from stream_app.series import Mask

NAMED = ("user", "item", "from", "to")


def exclusions_in_force(changes: pl.DataFrame, now: int) -> pl.DataFrame:
    """The users, and the items with their periods, whose newest event excludes them."""
    events = changes.filter(pl.col("action").is_in(["exclude", "include"]))
    events = events.select("action", *(column(events, name) for name in (*NAMED, "ts")))
    newest = events.sort(pl.col("ts").fill_null(now), maintain_order=True).unique(NAMED, keep="last")
    return newest.filter(action="exclude").select(NAMED)


def is_excluded(changes: pl.DataFrame, exclusions: pl.DataFrame, now: int) -> Mask:
    """Whether each change is a rating by one of the users, or in one of its item's periods."""
    ratings = changes.select("item", column(changes, "user"), column(changes, "ts").fill_null(now))
    covered = np.array(ratings["user"].is_in(exclusions["user"].drop_nulls().implode()).fill_null(False))
    # A time is covered if it lies before the furthest end of the periods that have begun by then.
    periods = exclusions.drop_nulls("item").sort("from").select("item", "from", pl.col("to").cum_max().over("item"))
    suspects = ratings.with_row_index().join(periods, on="item", how="semi").sort("ts")
    begun = suspects.join_asof(periods, left_on="ts", right_on="from", by="item", check_sortedness=False)
    covered[begun.filter(pl.col("ts") < pl.col("to"))["index"].to_numpy()] = True
    covered &= (changes["action"] == "rate").to_numpy()
    return covered
