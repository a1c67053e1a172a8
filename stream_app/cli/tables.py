"""Boards and items as commands print them."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import UNSET

from stream_app.events import Snapshot
from stream_app.output import print_json, print_table, say
from stream_app.store.status import BoardStanding, ItemScore, ItemStatus, Need

BAR = 30
ORDERS = {
    "pundit": "Ranked by the probability that an item's next rating is in the top {k}.",
    "confidence": "Ranked by the probability that an item's true mean is in the top {k}, and below 0.01 by score.",
    "score": "Ranked by score: an item's mean, drawn towards the board's when it has few ratings.",
}


def print_snapshot(snapshot: Snapshot, as_json: bool) -> None:
    if as_json:
        return print_json(snapshot)
    say(f"{snapshot.board}: {totals(snapshot)}")
    if not (rows := snapshot.top):
        return say(why_empty(snapshot))
    say(ORDERS[snapshot.model].format(k=snapshot.k))
    if snapshot.window:
        say(f"Only the ratings of the last {snapshot.window} count.")
    if snapshot.half_life:
        say(f"A rating counts half as much for every {snapshot.half_life} of its age.")
    say()
    columns = {
        "Rank": [str(row.rank) for row in rows],
        **item_columns(rows),
        "Probability": [_figure(row.probability, ".4f") for row in rows],
        "Score": [_figure(row.score, ".3f") for row in rows],
        "Mean": [f"{row.mean:.2f}" for row in rows],
        "95% interval": ["{:.2f} to {:.2f}".format(*row.mean_interval) for row in rows],
        "Ratings": [f"{row.ratings:,}" for row in rows],
    }
    if snapshot.model == "score":
        del columns["Probability"]
    print_columns(columns)


def why_empty(snapshot: Snapshot) -> str:
    if snapshot.ranked:
        return "The board has no rows that far down. Lower --offset."
    if not snapshot.items and snapshot.catalog:
        return "The board is empty: the catalogue lists no item for it. pundit status shows what it lacks."
    if not snapshot.ratings and (snapshot.window or snapshot.half_life):
        return "The board is empty: no rating is recent enough."
    if not snapshot.closest:
        return "The board is empty: no item has a rating yet."
    closest = ", ".join(f"{item} ({ratings:,})" for item, ratings in snapshot.closest)
    return (
        f"The board is empty: no item has {snapshot.min_ratings:,} ratings yet; closest: {closest}. "
        "A lower min_ratings, or the score model, ranks sooner."
    )


def print_item(found: ItemStatus, snapshot: Snapshot, boards: Sequence[BoardStanding]) -> None:
    mean = "" if found.mean is None else f", mean {found.mean:.2f}"
    score = "" if found.score is None else f", score {found.score:.3f}"
    title = f" ({found.title})" if found.title else ""
    say(f"{found.item}{title} on {snapshot.board}: {found.ratings:,} ratings{mean}{score}")
    say(_place(found, snapshot))
    if found.missing:
        say(f"Asking for {found.missing:,} more, to reach {snapshot.required:,}.")
    say()
    levels = reversed(list(zip(snapshot.scale, found.counts, strict=True)))
    most = max(found.counts) or 1
    bars = [(f"{value:g}", f"{count:,}", "█" * round(BAR * count / most)) for value, count in levels]
    print_table(["Rating", "Count", "Share"], bars, left=["Share"])
    if any(on.board != snapshot.board for on in boards):
        say()
        rows = [(on.board, _figure(on.rank, ","), f"{on.ranked:,}", _figure(on.score, ".3f")) for on in boards]
        print_table(["Board", "Rank", "Of", "Score"], rows, left=["Board"])


def print_lookup(items: Sequence[str], found: Sequence[ItemScore | None], snapshot: Snapshot) -> None:
    say(f"{snapshot.board}: {totals(snapshot)}")
    say()
    rows = list(filter(None, found))
    print_columns(
        {
            **item_columns(rows),
            "Rank": [_figure(row.rank, ",") for row in rows],
            "Score": [_figure(row.score, ".3f") for row in rows],
            "Mean": [_figure(row.mean, ".2f") for row in rows],
            "Ratings": [f"{row.ratings:,}" for row in rows],
        }
    )
    if absent := [item for item, on in zip(items, found, strict=True) if on is None]:
        say()
        say(f"Not on the board: {', '.join(absent)}")


def print_needs(needs: Sequence[Need], required: int) -> None:
    columns = {
        **item_columns(needs),
        "Ratings": [str(required - need.missing) for need in needs],
        "Missing": [str(need.missing) for need in needs],
    }
    if needs[0].priority is not UNSET:
        columns["Priority"] = [f"{need.priority:.2e}" for need in needs]
    print_columns(columns)


def item_columns(things: Sequence[Any]) -> dict[str, list[str]]:
    """The ids of things that have an `item` and a `title`, and the titles if there are any."""
    titles = [thing.title or "" for thing in things]
    return {"Item": [thing.item for thing in things]} | ({"Title": titles} if any(titles) else {})


def print_columns(columns: Mapping[str, Sequence[str]], left: Sequence[str] = ()) -> None:
    print_table(list(columns), zip(*columns.values(), strict=True), left=["Item", "Title", *left])


def totals(snapshot: Snapshot) -> str:
    return f"{snapshot.ratings:,} ratings of {snapshot.items:,} items, {snapshot.ranked:,} ranked"


def _place(found: ItemStatus, snapshot: Snapshot) -> str:
    if found.hidden:
        return "Hidden: not ranked, not a rival and not asked for."
    if found.row and found.row.probability is not None:
        return f"Rank {found.row.rank}, with probability {found.row.probability:.4f} of the top {snapshot.k}."
    if found.rank:
        return f"Rank {found.rank:,}."
    if found.ratings < snapshot.min_ratings:
        return f"Not ranked until it has {snapshot.min_ratings:,} ratings."
    return "Its rank is not worked out yet."


def _figure(number: float | None, style: str) -> str:
    return "-" if number is None else format(number, style)
