"""Commands that read Redis."""

import time
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec.structs import asdict, replace

from stream_app import limits
from stream_app.cli.options import Board, Config, Json, require_ids
from stream_app.cli.parameters import Argument, Option
from stream_app.cli.tables import print_item, print_lookup, print_needs, print_snapshot, totals
from stream_app.errors import BadInput, PunditError
from stream_app.events import Snapshot
from stream_app.output import print_json, print_table, say
from stream_app.settings import load_settings
from stream_app.store.status import Need, Status

if TYPE_CHECKING:
    from stream_app.store.listing import Listing
    from stream_app.store.reader import Reader


def top(
    board: Board = None,
    n: Annotated[int | None, Option("-n", min=1, help="Rows to show (default: n; with --json, depth).")] = None,
    offset: Annotated[int, Option(min=0, help="Rows to pass over.")] = 0,
    around: Annotated[str | None, Option(metavar="ID", help="Show the rows around this item.")] = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Show a board's best items, or any later rows."""
    require_ids([around] if around else [], "item")
    if around is not None and offset:
        raise BadInput("--around chooses the rows by itself, so leave out --offset.")
    reader = _reader(config)
    snapshot = published(reader, board)
    limit = n or (len(snapshot.top) if json else snapshot.n)
    if around is None and offset + limit <= len(snapshot.top):
        return print_snapshot(replace(snapshot, top=snapshot.top[offset : offset + limit]), json)
    listing = listing_of(reader, snapshot.board)
    first = offset if around is None else listing.offset_around(around, limit)
    if first is None:
        raise BadInput(f"The item {around} is not ranked on {snapshot.board}. pundit item says why.")
    print_snapshot(replace(listing.snapshot, top=reader.with_titles(listing.rows(first, limit))), json)


def item(
    ids: Annotated[list[str], Argument(metavar="ID", help="The item, or several for one row each.")],
    board: Board = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Show an item's ratings, open request, and rank and score on each of its boards."""
    require_ids(ids, "item")
    reader = _reader(config)
    if len(ids) == 1:
        _show_item(reader, ids[0], board, json)
    else:
        _show_items(reader, listing_of(reader, published(reader, board).board), ids, json)


def needs(
    board: Board = None,
    limit: Annotated[int, Option(min=1, help="Items to show.")] = 20,
    sort: Annotated[
        Literal["missing", "priority"], Option(help="Fewest missing first, or where a rating is worth most.")
    ] = "missing",
    config: Config = None,
    json: Json = False,
) -> None:
    """List the items that have too few ratings.

    Follow this list to give every item enough. With only so many ratings to ask for, follow pundit plan.
    """
    reader = _reader(config)
    snapshot = published(reader, board)
    if sort == "priority":
        total, page = _needs_by_priority(reader, snapshot, limit)
    else:
        total, page = reader.needs(snapshot.board, 0, limit)
    if json:
        return print_json({"board": snapshot.board, "required": snapshot.required, "total": total, "needs": page})
    if not (total or snapshot.requests):
        return say(f"{snapshot.board} asks for no ratings. Its period is over, or requests is not true for it.")
    say(f"{snapshot.board}: {total:,} of {snapshot.items:,} items ask for ratings, to reach {snapshot.required:,}.")
    if page:
        say()
        print_needs(page, snapshot.required)
        say()
        say("With only so many ratings to ask for, follow pundit plan --budget N.")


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
        return print_json({**asdict(state), "board": summary})
    lines = _status_lines(state, reader.redis.settings.redis.address)
    if state.unlisted is not None:
        lines["Catalogue"] = f"lacks {state.unlisted:,} rated items" + ", which are on no board" * bool(state.unlisted)
    if snapshot:
        lines["Board"] = f"{name}: {totals(snapshot)}, as of {snapshot.at}"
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


def published(reader: Reader, board: str | None) -> Snapshot:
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


def _reader(config: Config) -> Reader:
    from stream_app.store.reader import Reader

    return Reader(load_settings(config))


def _default_board(reader: Reader) -> str:
    return next(iter(reader.redis.settings.input.fixed_boards), "all")


def listing_of(reader: Reader, board: str) -> Listing:
    from stream_app.store.listing import read_listing  # NumPy, which the first rows do without

    if listing := read_listing(reader.redis, board):
        return listing
    raise PunditError(f"The board {board} has just gone. See pundit status.")


def _show_item(reader: Reader, item: str, board: str | None, as_json: bool) -> None:
    from stream_app.store.standings import standings, with_standing

    everywhere = standings(reader.redis, reader.boards(), item)
    names = [standing.board for standing in everywhere.boards]
    if board is None and names and _default_board(reader) not in names:
        board = names[0]
    listing = listing_of(reader, published(reader, board).board)
    snapshot = listing.snapshot
    if not (found := reader.item(snapshot.board, item)):
        why = " It may be hidden, unlisted, a variant or not rated lately." if snapshot.is_view else ""
        raise BadInput(f"The board {snapshot.board} has no item {item}.{why} Ids are text: 007 is not 7.")
    found = with_standing(found, listing)
    if as_json:
        print_json(asdict(found) | asdict(everywhere))
    else:
        print_item(found, snapshot, everywhere.boards)


def _show_items(reader: Reader, listing: Listing, items: list[str], as_json: bool) -> None:
    found = reader.with_titles(listing.lookup(items))
    if as_json:
        print_json({"board": listing.snapshot.board, "version": listing.snapshot.version, "items": found})
    else:
        print_lookup(items, found, listing.snapshot)


def _needs_by_priority(reader: Reader, snapshot: Snapshot, limit: int) -> tuple[int, list[Need]]:
    from stream_app.ranking.plan import Candidates, as_published, needs_by_priority

    board = snapshot.board
    ranking = as_published(reader.redis.settings.ranking_of(board), snapshot)
    ordered = needs_by_priority(Candidates.of(board, ranking, reader.histograms(board)), reader.missing(board))
    return len(ordered), reader.with_titles(ordered[:limit])


def _status_lines(state: Status, address: str) -> dict[str, str]:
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
        "Alerts": f"{state.alerts:,} in the last day" + (": see pundit alerts" if state.alerts else ""),
        "Outbox": f"{state.outbox:,} events",
    }


def _warnings(state: Status) -> list[str]:
    warnings = [*state.advice, *state.expiring.values()]
    if state.boards_refused:
        warnings.append(
            f"The limit of {limits.BOARDS:,} boards is reached, and at least {state.boards_refused:,} more were left "
            "out. Their ratings count on their other boards. Use a coarser template, or pundit retire."
        )
    return warnings
