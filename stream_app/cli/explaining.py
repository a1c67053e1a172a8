"""The command that says why an item's rank moved."""

import time
from typing import TYPE_CHECKING, Annotated

from stream_app.cli.boards import listing_of, published
from stream_app.cli.options import Board, Config, Json, require_ids
from stream_app.cli.parameters import Argument, Option
from stream_app.errors import BadInput
from stream_app.output import print_json, print_table, say
from stream_app.settings import load_settings

if TYPE_CHECKING:
    from stream_app.trust.explanation import Rivals

ELSEWHERE = "It may be on another board, not be listed, or be a variant, whose ratings count for its parent."


def explain(
    item: Annotated[str, Argument(metavar="ITEM", help="The item.")],
    since: Annotated[str, Option(metavar="7d|TIME", help="How long ago, such as 12h, or an ISO 8601 time.")] = "7d",
    board: Board = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Say why an item's rank moved: the ratings that it gained, its rank then, and who passed it."""
    from stream_app.store.reader import Reader
    from stream_app.store.seen import unseen_items
    from stream_app.trust import explaining
    from stream_app.trust.explanation import moment

    require_ids([item], "item")
    start = moment(since, time.time())
    reader = Reader(load_settings(config))
    listing = listing_of(reader, published(reader, board or explaining.board_to_explain(reader, item)).board)
    if not (facts := explaining.explain(reader, listing, item, start)):
        layout = reader.layout()
        is_known = layout and not unseen_items(reader.redis, layout, [item])
        hint = ELSEWHERE if is_known else "It has never been seen. Ids are text: 007 is not 7."
        raise BadInput(f"The board {listing.snapshot.board} has no item {item}. {hint}")
    if json:
        return print_json(facts)
    for sentence in facts.summary:
        say(sentence)
    _print_rivals("Passed by", facts.passed_by)
    _print_rivals("No longer behind", facts.passed)


def _print_rivals(heading: str, rivals: Rivals | None) -> None:
    from stream_app.trust.explanation import NAMED, named

    if rivals and rivals.total > NAMED:
        say()
        rows = [(named(each.item, each.title), each.rank_then or "-", each.rank or "-") for each in rivals.items]
        print_table([heading, "Rank then", "Rank now"], rows, left=[heading])
