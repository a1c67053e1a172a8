"""The one packer: from a table of changes to what the store writes.

The table needs three more columns, which say where each record was first written: `partition` as a stamp has it,
`first_offset`, and `position`, which is that offset but keeps rising where a log begins anew.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import starmap

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_app.changes import WHOLE, Action, values_of
from stream_app.series import Mask, integers, present
from stream_app.settings import Settings
from stream_app.store.keys import shard_of
from stream_app.store.products import Product, board_entry, parent_entry
from stream_app.store.ratings import encoding
from stream_app.store.ratings.encoding import RETRACTION, Kind
from stream_app.store.ratings.exclusions import Exclusion, Period
from stream_app.store.ratings.versions import FIELDS, Versions

Announcement = tuple[str, Sequence[str]]  # an item, and the boards that it names
Visibility = tuple[str, bytes]  # an item, and a stamp followed by whether it is hidden

DIGESTS_AT_ONCE = 4000  # as Python's objects, which then stay in the processor's cache


@dataclass(frozen=True)
class Writes:
    """Their order does not matter, and nor do repeats."""

    versions: Versions = field(default_factory=lambda: Versions.of([]))
    announcements: Sequence[Announcement] = ()
    visibilities: Sequence[Visibility] = ()
    exclusions: Sequence[Exclusion] = ()
    erasures: Sequence[bytes] = ()  # digests of users
    retirements: Sequence[str] = ()  # boards
    products: Sequence[Product] = ()
    catalog_history: Sequence[str] = ()

    def by_shard(self, shards: int) -> list[Writes]:
        announcements: list[list[Announcement]] = [[] for _ in range(shards)]
        visibilities: list[list[Visibility]] = [[] for _ in range(shards)]
        for announcement in self.announcements:
            announcements[shard_of(announcement[0].encode(), shards)].append(announcement)
        for visibility in self.visibilities:
            visibilities[shard_of(visibility[0].encode(), shards)].append(visibility)
        exclusions: list[list[Exclusion]] = [[] for _ in range(shards)]
        for exclusion in self.exclusions:
            period = exclusion.period
            for shard in [shard_of(period.item.encode(), shards)] if period else range(shards):
                exclusions[shard].append(exclusion)
        parts = zip(self.versions.by_shard(shards), announcements, visibilities, exclusions, strict=True)
        first, *others = [Writes(*part, self.erasures, self.retirements) for part in parts]
        return [replace(first, products=self.products, catalog_history=self.catalog_history), *others]


def pack_changes(changes: pl.DataFrame, settings: Settings) -> Writes:
    in_batch = set(changes["action"].unique())

    def having(*actions: Action) -> pl.DataFrame:
        return changes if in_batch <= set(actions) else changes.filter(pl.col("action").is_in(actions))

    def packed[T](pack: Callable[[pl.DataFrame], list[T]], *actions: Action) -> list[T]:
        return pack(having(*actions)) if in_batch.intersection(actions) else []

    return Writes(
        _versions(having("rate", "retract"), settings) if in_batch & {"rate", "retract"} else Versions.of([]),
        packed(_announcements, "announce"),
        packed(_visibilities, "hide", "show"),
        packed(_exclusions, "exclude", "include"),
        packed(_erasures, "erase_user"),
        packed(_retirements, "retire_board"),
        packed(_products, "list", "delist"),
        packed(partial(_catalog_history, settings=settings), "list"),
    )


def _announcements(events: pl.DataFrame) -> list[Announcement]:
    distinct = pl.DataFrame({name: values_of(events, name) for name in ("item", "boards")}).unique()
    return [(item, _split(boards)) for item, boards in distinct.rows()]


def _visibilities(events: pl.DataFrame) -> list[Visibility]:
    toggles = zip(events["item"], _stamps(events).tolist(), events["action"], strict=True)
    return [(item, stamp + bytes([action == "hide"])) for item, stamp, action in toggles]


def _exclusions(events: pl.DataFrame) -> list[Exclusion]:
    columns = (values_of(events, name) for name in ("action", "user", "item", "from", "to"))
    return [
        Exclusion.of(user or Period(*period), stamp, excluded=action == "exclude")
        for stamp, action, user, *period in zip(_stamps(events).tolist(), *columns, strict=True)
    ]


def _erasures(events: pl.DataFrame) -> list[bytes]:
    return [encoding.digest(user, encoding.USER) for user in events["user"].unique()]


def _retirements(events: pl.DataFrame) -> list[str]:
    return events["retired"].unique().to_list()


def _products(records: pl.DataFrame) -> list[Product]:
    columns = (
        values_of(records, "item").fill_null(""),
        values_of(records, "key").fill_null(b""),
        _stamps(records).tolist(),
        values_of(records, "document").fill_null(""),
        map(_split, values_of(records, "unchanged")),
    )
    return list(map(Product, *columns))


def _catalog_history(records: pl.DataFrame, settings: Settings) -> list[str]:
    if "catalog_boards" not in records:
        return []
    placed = records.select("item", board=pl.col("catalog_boards").str.split("\0")).explode("board").drop_nulls()
    boards = placed["board"].unique().to_list()
    asking = [board for board in boards if settings.ranking_of(board, by_catalog=True).requests]
    asked = placed.filter(pl.col("board").is_in(asking)).unique()
    variants = records.select("item", "parent").drop_nulls().unique().rows() if settings.input.templates else []
    return [
        *map(board_entry, boards),
        *map(board_entry, asked["board"], asked["item"]),
        *starmap(parent_entry, variants),
    ]


def _versions(ratings: pl.DataFrame, settings: Settings) -> Versions:
    fields = np.zeros(ratings.height, FIELDS)
    fields["stamp"] = _stamps(_with_rows_times(ratings))
    fields["vote"], votes = _votes(ratings)
    _identify(ratings, fields, blend=settings.input.repeats == "blend")
    return Versions(values_of(ratings, "item").fill_null(""), fields, votes)


def _with_rows_times(ratings: pl.DataFrame) -> pl.DataFrame:
    """A row's change with no time takes that of the change before it, since Redis meets a batch in another order."""
    if "row" not in ratings or not ratings["ts"].has_nulls():
        return ratings
    return ratings.with_columns(pl.col("ts").forward_fill().over("row"))


def _identify(ratings: pl.DataFrame, fields: NDArray[np.void], *, blend: bool) -> None:
    """Fill in each version's rater, kind, name and trial."""
    rater, kind, name, trial = (fields[each] for each in ("rater", "kind", "name", "trial"))
    has = {each: present(values_of(ratings, each)) for each in ("row", "user", "review_id", "id")}

    def fill(target: NDArray[np.void], rows: Mask, source: str, seed: int) -> None:
        if rows.any():
            _fill_digests(target, rows, ratings[source].filter(rows), seed)

    is_row = has["row"]
    fill(rater, is_row, "row", encoding.ROW)
    fill(name, is_row & has["user"], "user", encoding.USER)
    kind[is_row] = Kind.ROW

    by_user = has["user"] & ~is_row
    fill(rater, by_user, "user", encoding.USER)
    kind[by_user] = Kind.OF_USER

    is_review = has["review_id"]
    fill(name, is_review, "review_id", encoding.EVENT)
    rater[is_review & ~by_user] = name[is_review & ~by_user]
    kind[is_review] = Kind.REVIEW

    unclaimed = ~(is_row | by_user | is_review)
    fill(rater, unclaimed & has["id"], "id", encoding.EVENT)
    # A rating that nothing else identifies is known by its record, so that it counts once however often it is read.
    anonymous = unclaimed & ~has["id"]
    if anonymous.any():
        places = ratings.filter(anonymous).select(pl.format("{} {} {}", "partition", "first_offset", "timestamp"))
        _fill_digests(rater, anonymous, places.to_series(), encoding.RECORD)

    if blend:
        fill(trial, has["id"], "id", encoding.EVENT)


def _fill_digests(target: NDArray[np.void], rows: Mask, names: pl.Series, seed: int) -> None:
    """There is a name for each of the chosen rows."""
    chosen = np.flatnonzero(rows)
    encoded = names.cast(pl.Binary)
    for start in range(0, len(chosen), DIGESTS_AT_ONCE):
        some = slice(start, start + DIGESTS_AT_ONCE)
        target[chosen[some]] = encoding.digests(encoded[some].to_list(), seed)


def _stamps(changes: pl.DataFrame) -> NDArray[np.void]:
    time = integers(values_of(changes, "ts"), encoding.NO_TIME)
    timestamp = changes["timestamp"].to_numpy().clip(0, 2**48 - 1)
    return encoding.stamps(time, timestamp, changes["partition"].to_numpy(), changes["position"].to_numpy())


def _votes(ratings: pl.DataFrame) -> tuple[NDArray[np.uint32], list[bytes]]:
    """Each rating's place among the distinct votes, and those."""
    given = [name for name in ("shares", "boards", "weight") if name in ratings.columns]
    parts = pl.DataFrame({name: values_of(ratings, name) for name in ("level", *given)})
    distinct = parts.unique().with_row_index("place", 1)
    places = parts.join(distinct, on=parts.columns, nulls_equal=True, maintain_order="left")["place"]
    votes = [RETRACTION]
    columns = (values_of(distinct, name) for name in ("level", "shares", "boards", "weight"))
    for level, shares, boards, weight in zip(*columns, strict=True):
        score = msgspec.json.decode(shares) if shares else level or 0
        votes.append(encoding.vote(score, _split(boards), WHOLE if weight is None else weight))
    return np.where((ratings["action"] == "rate").to_numpy(), places.to_numpy(), 0), votes


def _split(joined: str | None) -> list[str]:
    return joined.split("\0") if joined else []
