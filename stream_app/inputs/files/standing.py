"""Which of a file's ratings count at its end, as docs/events-in.md says. The store's Lua decides the same way.

Ratings and retractions are grouped by item and rater. The rater is the user, which for a review is its owner; else the
review id or the id. A row with no rater, or alone in its group, needs no closer look.
"""

from functools import cache

import polars as pl
from xxhash import xxh3_128_digest

from stream_app import limits
from stream_app.changes import WHOLE, column
from stream_app.inputs.files.excluded import exclusions_in_force, is_excluded
from stream_app.inputs.files.hashing import may_repeat
from stream_app.inputs.scores import apportion

GROUP = ("item", "user", "rater")
REVIEW = ("item", "review_id")
KEPT = pl.selectors.by_name(
    "line", "action", "level", "shares", "weight", "counts", "boards", "excluded", require_all=False
)
retracts = pl.col("action") == "retract"


def standing(changes: pl.DataFrame, now: int, blend_levels: int | None) -> pl.DataFrame:
    """The announcements, and one row for each rating that counts. `line` numbers the changes."""
    erased = erased_users(changes)
    exclusions = exclusions_in_force(changes, now)
    changes = changes.filter(pl.col("action").is_in(["rate", "retract", "announce"]))
    if "review_id" in changes:
        changes = _with_owners(_on_every_item(changes), erased)
    changes = without(changes, erased)
    if exclusions.is_empty():
        return _newest(changes, now, blend_levels)
    # An excluded rating still replaces an older one, so it is left out only at the end.
    marked = changes.with_columns(excluded=is_excluded(changes, exclusions, now))
    return _newest(marked, now, blend_levels).filter(~pl.col("excluded")).drop("excluded")


def _newest(changes: pl.DataFrame, now: int, blend_levels: int | None) -> pl.DataFrame:
    """The announcements, and each group's one rating."""
    raters = [pl.col("user")] if "user" in changes else []
    if "review_id" in changes or "id" in changes:
        raters.append(_rater(changes))
    rows = changes.select(KEPT)
    if not raters:
        return rows.filter(~retracts)
    identified = changes.select(pl.any_horizontal(each.is_not_null() for each in raters)).to_series()
    contested = may_repeat(changes.select("item", *raters)) & identified
    versions = in_time_order(changes.filter(contested).sort("line"), now).with_row_index("order").with_columns(raters)
    group = [name for name in GROUP if name in versions]
    counted = _blended(versions, group, blend_levels) if blend_levels else _latest(versions, group)
    alone = rows.filter(~contested & (rows["action"] != "retract"))
    return pl.concat([alone, counted.select(KEPT).filter(~retracts)], how="diagonal")


def erased_users(changes: pl.DataFrame) -> pl.Series:
    if "user" not in changes:
        return pl.Series(dtype=pl.String)
    return changes["user"].filter(changes["action"] == "erase_user")


def without(changes: pl.DataFrame, users: pl.Series) -> pl.DataFrame:
    return changes if users.is_empty() else changes.filter(~pl.col("user").is_in(users.implode()).fill_null(False))


def in_time_order(changes: pl.DataFrame, now: int) -> pl.DataFrame:
    """Rows with one time keep their order."""
    return changes.sort(pl.col("ts").fill_null(now), maintain_order=True) if "ts" in changes else changes


def _name(changes: pl.DataFrame, *ids: str) -> pl.Expr:
    """The first of these ids that a row has."""
    present = [name for name in ids if name in changes]
    return pl.coalesce(present) if present else column(changes, ids[0])


def _rater(changes: pl.DataFrame) -> pl.Expr:
    """What stands in for the user of a row that has none."""
    name = _name(changes, "review_id", "id")
    return (pl.when(pl.col("user").is_null()).then(name) if "user" in changes else name).alias("rater")


def _on_every_item(changes: pl.DataFrame) -> pl.DataFrame:
    """Repeat each retraction by review id alone for every item that has a review with that id."""
    if not changes["item"].has_nulls():
        return changes
    alone = changes.filter(pl.col("item").is_null()).drop("item")
    reviews = changes.select(REVIEW).join(alone, on="review_id", how="semi").drop_nulls().unique()
    return pl.concat([changes, alone.join(reviews, on="review_id")], how="diagonal")


def _with_owners(changes: pl.DataFrame, erased: pl.Series) -> pl.DataFrame:
    """Each event of a review gets its owner as `user`. A review that ever named an erased user gets that user."""
    if "user" not in changes:
        return changes
    repeated = may_repeat(changes.select(REVIEW)) & changes["review_id"].is_not_null().rechunk()
    edits = changes.select(*REVIEW, "user").with_row_index("place").filter(repeated)
    named = edits.drop("place").drop_nulls().unique()
    disputed = pl.when(pl.len().over(REVIEW) > 1).then("user")
    is_kept = ~pl.col("user").is_in(erased.implode())
    owners = (
        named.sort(is_kept, disputed.map_elements(lambda user: xxh3_128_digest(user.encode()), pl.Binary))
        .group_by(REVIEW)
        .agg(owner=pl.first("user"))
    )
    edits = edits.join(owners, on=REVIEW).filter(pl.col("user").ne_missing(pl.col("owner"))).sort("place")
    if edits.is_empty():
        return changes
    return changes.with_columns(user=changes["user"].clone().scatter(edits["place"], edits["owner"]))


def _stands(versions: pl.DataFrame, group: list[str]) -> pl.Expr:
    """A rating with no later retraction of its whole group or of its review."""
    order = pl.col("order")

    def after_all(retractions: pl.Expr, among: list[str]) -> pl.Expr:
        return (order > pl.when(retractions).then(order).max().over(among)).fill_null(True)

    stands = after_all(retracts & column(versions, "review_id").is_null(), group)
    if "review_id" in versions:
        stands &= after_all(retracts, [*group, "review_id"])
    return stands


def _latest(versions: pl.DataFrame, group: list[str]) -> pl.DataFrame:
    """Each group's newest row, if it has no review id; else its newest rating of a review that stands."""
    newest = pl.struct(group).is_last_distinct()
    if "review_id" in versions:
        versions = versions.filter(_stands(versions, group) & (newest | pl.col("review_id").is_not_null()))
    return versions.filter(versions.select(newest).to_series())


def _blended(versions: pl.DataFrame, group: list[str], levels: int) -> pl.DataFrame:
    """For each group, the mean of its newest trials that stand."""
    name = _name(versions, "id", "review_id")
    ts = column(versions, "ts")
    trial = pl.struct(
        *group,
        column(versions, "review_id"),
        name=name,
        timed=pl.when(name.is_null()).then(ts),
        alone=pl.when(name.is_null() & ts.is_null()).then("line"),
    )
    trials = (
        versions.with_columns(column(versions, "boards"), stands=_stands(versions, group))
        .filter(~retracts)
        .filter(trial.is_last_distinct() & pl.col("stands"))
        .filter(pl.int_range(pl.len()).reverse().over(group) < limits.BLEND_TRIALS)
    )
    shares = [(pl.col("level") == level).cast(pl.Int32) * WHOLE for level in range(levels)]
    if "shares" in versions:
        shares = [whole.fill_null(pl.col("shares").list.get(level)) for level, whole in enumerate(shares)]
    sums = {f"sum{level}": share.sum() for level, share in enumerate(shares)}
    of_newest = KEPT - pl.selectors.by_name("level", "shares", require_all=False)
    ratings = trials.group_by(group).agg(of_newest.last(), **sums)
    means = list(map(cache(apportion), ratings.select(list(sums)).rows()))
    return ratings.with_columns(pl.Series("shares", means, pl.List(pl.Int16)))
