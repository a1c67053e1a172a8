"""The command that spends a budget of ratings."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
from typer import Argument, Option

from stream_app.cli.file_options import FORMS, FileOptions
from stream_app.cli.options import Board, Json, RankingOptions, grouped
from stream_app.errors import BadInput
from stream_app.output import print_json, print_table, say
from stream_app.settings import Scale

if TYPE_CHECKING:
    from stream_app.ranking.plan import Plan

ROWS = 20


@grouped
def plan(
    budget: Annotated[int, Option(min=1, metavar="N", help="How many more ratings you can ask for.")],
    reading: FileOptions,
    ranking: RankingOptions,
    file: Annotated[Path | None, Argument(metavar="FILE", help=f"{FORMS} Default: the live board.")] = None,
    board: Board = None,
    json: Json = False,
) -> None:
    """Show which items to spend more ratings on, so as to find the true top k."""
    if file is None and reading != FileOptions():
        raise BadInput("Options that say how to read a file need a FILE. Name one, or leave them out.")
    name, made = _of_file(file, reading, ranking, board, budget) if file else _of_live_board(ranking, board, budget)
    if json:
        print_json({"board": name, **msgspec.structs.asdict(made)})
    else:
        _print_plan(name, made, ranking.n or ROWS)


def _of_file(
    file: Path, reading: FileOptions, options: RankingOptions, board: str | None, budget: int
) -> tuple[str, "Plan"]:
    from stream_app.cli.reading import read_histograms
    from stream_app.ranking.plan import plan_of

    settings = options.settings()
    found = read_histograms(file, settings, reading, board)
    return found.board, plan_of(found.items, found.counts, settings.ranking_of(found.board), budget)


def _of_live_board(options: RankingOptions, board: str | None, budget: int) -> tuple[str, "Plan"]:
    """By the board as it is published, unless a flag says otherwise."""
    from stream_app.cli.boards import published
    from stream_app.ranking.plan import plan_requests
    from stream_app.store.reader import Reader

    settings = options.settings()
    reader = Reader(settings)
    snapshot = published(reader, board)
    ranking = settings.ranking_of(snapshot.board)
    if options.model in (None, snapshot.model):
        min_ratings = options.min_ratings or snapshot.min_ratings
        ranking = msgspec.structs.replace(ranking, model=snapshot.model, min_ratings=min_ratings)
    ranking = msgspec.structs.replace(ranking, k=options.k or snapshot.k)
    scale = Scale(1, len(snapshot.scale))  # only the number of levels bears on a plan
    return snapshot.board, plan_requests(reader.histograms(snapshot.board), ranking, scale, budget)


def _print_plan(board: str, made: "Plan", rows: int) -> None:
    items = f"{len(made.requests):,} item{'s' * (len(made.requests) > 1)}"
    say(f"{board}: {made.budget:,} more ratings over {items}, to find the true top {made.k}.")
    say()
    table = [(r.item, f"{r.ask:,}", f"{r.ratings:,}", f"{r.probability:.3f}") for r in made.requests[:rows]]
    print_table(["Item", "Ask for", "Has", f"Chance of top {made.k}"], table)
    say()
    if rest := made.requests[rows:]:
        say(f"And {sum(r.ask for r in rest):,} over {len(rest):,} more items: -n shows more rows, --json all.")
    say("Ratings go furthest in rounds: spend a part of the budget, then plan again.")
