"""Commands that read Redis."""

import time
from typing import TYPE_CHECKING, Annotated

import msgspec
from typer import Argument, Option

from stream_app import limits
from stream_app.cli.options import Board, Config, Json
from stream_app.errors import BadInput, PunditError
from stream_app.events import Snapshot
from stream_app.output import print_json, print_table, say
from stream_app.settings import load_settings

if TYPE_CHECKING:
    from stream_app.store.reader import Reader
    from stream_app.store.status import Status

BAR = 30


def top(
    board: Board = None,
    n: Annotated[int | None, Option("-n", min=1, help="Rows to show (default: n; with --json, all kept).")] = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Show a board's best items."""
    snapshot = published(_reader(config), board)
    rows = n or (None if json else snapshot.n)
    print_snapshot(msgspec.structs.replace(snapshot, top=snapshot.top[:rows]), json)


def item(
    id: Annotated[str, Argument(metavar="ID", help="The item.")],
    board: Board = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Show one item's ratings, rank and open request."""
    reader = _reader(config)
    snapshot = published(reader, board)
    found = reader.item(snapshot.board, id)
    if not found:
        raise BadInput(f"The board {snapshot.board} has no item {id}. Ids are text: 007 is not 7.")
    if json:
        return print_json(found)
    say(
        f"{id} on {snapshot.board}: {found.ratings:,} ratings"
        + ("" if found.mean is None else f", mean {found.mean:.2f}")
    )
    if found.hidden:
        say("Hidden: not ranked, not a rival and not asked for.")
    elif found.row:
        say(f"Rank {found.row.rank}, with probability {found.row.probability:.4f} of the top {snapshot.k}.")
    elif found.ratings < snapshot.min_ratings:
        say(f"Not ranked until it has {snapshot.min_ratings:,} ratings.")
    else:
        say(f"Ranked below the {len(snapshot.top)} rows that are kept.")
    if found.missing:
        say(f"Asking for {found.missing:,} more, to reach {snapshot.required:,}.")
    say()
    levels = reversed(list(zip(snapshot.scale, found.counts, strict=True)))
    most = max(found.counts) or 1
    rows = [(f"{value:g}", f"{count:,}", "█" * round(BAR * count / most)) for value, count in levels]
    print_table(["Rating", "Count", "Share"], rows, left=["Share"])


def needs(
    board: Board = None,
    limit: Annotated[int, Option(min=1, help="Items to show.")] = 20,
    config: Config = None,
    json: Json = False,
) -> None:
    """List items that need more ratings, the closest first."""
    reader = _reader(config)
    snapshot = published(reader, board)
    total, page = reader.needs(snapshot.board, 0, limit)
    if json:
        return print_json({"board": snapshot.board, "required": snapshot.required, "total": total, "needs": page})
    say(f"{snapshot.board}: {total:,} of {snapshot.items:,} items ask for ratings, to reach {snapshot.required:,}.")
    if page:
        say()
        print_table(["Item", "Ratings", "Missing"], [(n.item, snapshot.required - n.missing, n.missing) for n in page])


def status(board: Board = None, config: Config = None, json: Json = False) -> None:
    """Show workers, lag, rejects and the ranker."""
    reader = _reader(config)
    state = reader.status()
    name = board or _default_board(reader)
    snapshot = published(reader, board) if board else reader.snapshot(name)
    summary = snapshot and {
        key: getattr(snapshot, key) for key in ("board", "version", "at", "items", "ranked", "ratings")
    }
    if json:
        return print_json({**msgspec.structs.asdict(state), "board": summary})
    lines = _status_lines(state, reader.redis.settings.redis.address)
    if snapshot:
        lines["Board"] = f"{name}: {_totals(snapshot)}, as of {snapshot.at}"
    for label, text in lines.items():
        say(f"{label:<10} {text}")
    for warning in _warnings(state):
        say(f"{'Note':<10} {warning}")
    if state.workers:
        say()
        rows = [
            (w.name, len(w.partitions), f"{w.lag:,}", f"{w.rate:,.0f}", w.problem or "ready") for w in state.workers
        ]
        print_table(["Worker", "Partitions", "Lag", "Records/s", "State"], rows, left=["Worker", "State"])


def print_snapshot(snapshot: Snapshot, as_json: bool) -> None:
    if as_json:
        return print_json(snapshot)
    say(f"{snapshot.board}: {_totals(snapshot)}")
    if not snapshot.top:
        return say(why_empty(snapshot))
    subject = "true mean is" if snapshot.model == "confidence" else "next rating is"
    say(f"Ranked by the probability that an item's {subject} in the top {snapshot.k}.")
    say()
    rows = [
        (
            r.rank,
            r.item,
            f"{r.probability:.4f}",
            f"{r.mean:.2f}",
            "{:.2f} to {:.2f}".format(*r.mean_interval),
            f"{r.ratings:,}",
        )
        for r in snapshot.top
    ]
    print_table(["Rank", "Item", "Probability", "Mean", "95% interval", "Ratings"], rows)


def why_empty(snapshot: Snapshot) -> str:
    if not snapshot.closest:
        return "The board is empty: no item has a rating yet."
    closest = ", ".join(f"{item} ({ratings:,})" for item, ratings in snapshot.closest)
    return (
        f"The board is empty: no item has {snapshot.min_ratings:,} ratings yet; closest: {closest}. "
        "A lower min_ratings, or the confidence model, ranks sooner."
    )


def published(reader: "Reader", board: str | None) -> Snapshot:
    """A board's snapshot, or the reason that there is none."""
    name = board or _default_board(reader)
    if snapshot := reader.snapshot(name):
        return snapshot
    if boards := reader.boards():
        more = f" and {len(boards) - 10:,} more" if len(boards) > 10 else ""
        raise BadInput(f"There is no board {name}. Pick one with --board: {', '.join(boards[:10])}{more}.")
    namespace = reader.redis.settings.namespace
    if reader.status().workers:
        raise PunditError(
            f"The namespace {namespace} has no board yet: its workers are catching up. See pundit status."
        )
    raise PunditError(
        f"The namespace {namespace} has no board yet. Start pundit worker, or check the namespace setting."
    )


def _reader(config: Config) -> "Reader":
    from stream_app.store.reader import Reader

    return Reader(load_settings(config))


def _default_board(reader: "Reader") -> str:
    return next(iter(reader.redis.settings.input.fixed_boards), "all")


def _totals(snapshot: Snapshot) -> str:
    return f"{snapshot.ratings:,} ratings of {snapshot.items:,} items, {snapshot.ranked:,} ranked"


def _status_lines(state: "Status", address: str) -> dict[str, str]:
    ranker = state.ranker
    reasons = ", ".join(f"{reason} {count:,}" for reason, count in sorted(state.rejected.items()))
    outcomes = ", ".join(f"{outcome.replace('_', ' ')} {count:,}" for outcome, count in state.outcomes.items())
    return {
        "Namespace": f"{state.namespace} at {address}",
        "Workers": f"{len(state.workers)}, lag {state.lag:,}, {state.rate:,.0f} records/s" if state.workers else "none",
        "Ranker": f"{ranker.worker}, {ranker.state}, seen {time.time() - ranker.at:.0f} s ago" if ranker else "none",
        "Records": f"{state.records:,} read" + (outcomes and f": {outcomes}"),
        "Rejected": f"{sum(state.rejected.values()):,}" + (reasons and f": {reasons}"),
        "Boards": f"{state.boards:,}; skipped {state.boards_skipped:,} times for a missing field",
        "Outbox": f"{state.outbox:,} events",
    }


def _warnings(state: "Status") -> list[str]:
    warnings = [*state.advice, *state.expiring.values()]
    if state.boards_refused:
        warnings.append(
            f"The limit of {limits.BOARDS:,} boards is reached, and at least {state.boards_refused:,} more were left "
            "out. Their ratings count on their other boards. Use a coarser template in input.boards."
        )
    return warnings
