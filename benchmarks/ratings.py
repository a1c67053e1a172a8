"""Made-up ratings, the histograms that they must give, and their Kafka records."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

OWN_JSON = '{"item":"<item>","rating":<rating>,"user":"<user>","ts":<ts>}'
NOW = datetime.now(UTC)
LAST_DAYS = NOW - timedelta(days=3), NOW
PAST_YEARS = NOW - timedelta(days=7 * 365), NOW - timedelta(days=2 * 365)

Histograms = dict[str, list[float]]


def made_up_ratings(
    events: int, items: int, period: tuple[datetime, datetime] = LAST_DAYS, on_first_item: int = 0
) -> pl.DataFrame:
    """Ids of 8 characters, log-normal popularity, 10 ratings a user, and 5% edits of an earlier rating.

    The times rise evenly through `period`. The first item also gets `on_first_item` ratings, each from a new user.
    """
    rng = np.random.default_rng(0)
    users = events // 10
    popularity = rng.lognormal(0, 1.3, items)
    item = rng.choice(items, events, p=popularity / popularity.sum())
    user = rng.integers(users, size=events)

    # Separate places, so that an edit overwrites neither an item's only rating nor one of the first item's.
    places = np.split(rng.permutation(events), np.cumsum([items, on_first_item, events // 20]))
    one_for_each_item, crowd, edits, _ = places
    item[one_for_each_item] = np.arange(items)
    item[crowd] = 0
    user[crowd] = users + np.arange(on_first_item)
    originals = (edits * rng.random(len(edits))).astype(int)
    item[edits] = item[originals]
    user[edits] = user[originals]

    rating = 1 + rng.binomial(4, rng.beta(7, 3, items)[item])
    first_ms, last_ms = (1000 * moment.timestamp() for moment in period)
    ts = np.linspace(first_ms, last_ms, events, dtype=np.int64)
    table = pl.DataFrame({"item": item, "user": user, "rating": rating, "ts": ts})
    named = (pl.lit(name[0]).add(pl.col(name).cast(pl.String).str.zfill(7)).alias(name) for name in ("item", "user"))
    return table.with_columns(*named, category=pl.col("item") % 1000, department=pl.col("item") % 100)


def histograms_of(ratings: pl.DataFrame) -> Histograms:
    """The right result, by Polars."""
    standing = ratings.unique(["item", "user"], keep="last")
    weight = pl.col("weight") if "weight" in ratings else 1
    sums = (((pl.col("rating") == stars) * weight).sum().alias(str(stars)) for stars in range(1, 6))
    counts = standing.group_by("item").agg(sums)
    return {item: row for item, *row in counts.iter_rows()}


def filled(ratings: pl.DataFrame, shape: str) -> Iterator[bytes]:
    """The shape once for each rating, with every <name> replaced by that column's value."""
    pieces = enumerate(shape.replace(">", "<").split("<"))
    text = pl.concat_str(pl.col(piece) if place % 2 else pl.lit(piece) for place, piece in pieces)
    for chunk in ratings.iter_slices(100_000):
        yield from chunk.with_columns(filled=text.cast(pl.Binary))["filled"].to_list()


def records_of(ratings: pl.DataFrame, shape: str = OWN_JSON) -> Iterator[tuple[bytes, bytes]]:
    """Keys and values, keyed by item."""
    return zip(filled(ratings, "<item>"), filled(ratings, shape), strict=True)
