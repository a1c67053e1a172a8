"""The command that spends a budget of ratings."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec

from stream_app.cli.file_options import FORMS, FileOptions
from stream_app.cli.options import Json, RankingOptions, grouped
from stream_app.cli.parameters import Argument, Option
from stream_app.cli.tables import item_columns, print_columns
from stream_app.cli.view_options import ViewOptions, refuse_without_file
from stream_app.output import print_json, say
from stream_app.ranking.patterns import matching_boards

if TYPE_CHECKING:
    from stream_app.ranking.plan import Candidates, Plan

ROWS = 20


@grouped
def plan(
    budget: Annotated[int, Option(min=1, metavar="N", help="How many more ratings you can ask for.")],
    reading: FileOptions,
    view: ViewOptions,
    ranking: RankingOptions,
    files: Annotated[list[Path] | None, Argument(metavar="FILE", help=f"{FORMS} Default: the live board.")] = None,
    board: Annotated[
        str | None, Option(help="The board, or a glob for several, such as 'genre:*' (default: usually all).")
    ] = None,
    json: Json = False,
) -> None:
    """Show which items to spend a budget of ratings on, so as to find the true top k.

    Follow this list when ratings cost money or goodwill. To give every item enough, follow pundit needs.
    """
    if files:
        made = _of_files(files, reading, view, ranking, board, budget)
    else:
        refuse_without_file(reading, view, ranking)
        made = _of_service(ranking, board, budget)
    name = board or made.boards[0]
    if json:
        print_json({"board": name, **msgspec.structs.asdict(made)})
    else:
        _print_plan(name, made, ranking.n or ROWS)


def _of_files(
    files: list[Path], reading: FileOptions, view: ViewOptions, options: RankingOptions, board: str | None, budget: int
) -> Plan:
    from stream_app.cli.reading import read_boards
    from stream_app.ranking.plan import Candidates, plan_of

    settings = options.settings()
    found = {each.board: each for each in read_boards(files, settings, reading, board, view)}
    boards = (Candidates(name, settings.ranking_of(name), each.items, each.counts) for name, each in found.items())
    made = plan_of(boards, budget)
    for request in made.requests:
        request.title = (found[request.board].titles or {}).get(request.item)
    return made


def _of_service(options: RankingOptions, board: str | None, budget: int) -> Plan:
    from stream_app.ranking.plan import plan_of
    from stream_app.store.reader import Reader

    made = plan_of(_of_live_boards(options, board), budget)
    Reader(options.settings()).with_titles(made.requests)
    return made


def _of_live_boards(options: RankingOptions, board: str | None) -> Iterator[Candidates]:
    """By each board as it is published, unless a flag says otherwise."""
    from stream_app.cli.boards import published
    from stream_app.ranking.plan import Candidates, as_published
    from stream_app.store.reader import Reader

    settings = options.settings()
    reader = Reader(settings)
    matching = matching_boards(board, reader.boards()) if board else []
    for name in matching or [published(reader, board).board]:  # which also explains a name that matches nothing
        snapshot = published(reader, name)
        ranking = settings.ranking_of(snapshot.board)
        if options.model in (None, snapshot.model):
            ranking = as_published(ranking, snapshot)
        min_ratings = options.min_ratings or ranking.min_ratings
        ranking = msgspec.structs.replace(ranking, k=options.k or snapshot.k, min_ratings=min_ratings)
        yield Candidates.of(snapshot.board, ranking, reader.histograms(snapshot.board))


def _print_plan(board: str, made: Plan, rows: int) -> None:
    items = f"{len(made.requests):,} item{'s' * (len(made.requests) > 1)}"
    top = f"top {made.k}" if made.k else "top"
    several = len(made.boards) > 1
    where = f" on each of {len(made.boards):,} boards" if several else ""
    say(f"{board}: {made.budget:,} more ratings over {items}, to find the true {top}{where}.")
    say()
    shown = made.requests[:rows]
    columns = {
        **item_columns(shown),
        "Ask for": [f"{request.ask:,}" for request in shown],
        "Has": [f"{request.ratings:,}" for request in shown],
        f"Chance of {top}": [f"{request.probability:.3f}" for request in shown],
    }
    if several:
        columns["Mainly for"] = [request.board for request in shown]
    print_columns(columns, left=["Mainly for"])
    say()
    if rest := made.requests[rows:]:
        say(f"And {sum(r.ask for r in rest):,} over {len(rest):,} more items: -n shows more rows, --json all.")
    say("Ratings go furthest in rounds: spend a part of the budget, then plan again.")
