"""The command that retires boards."""

from typing import Annotated

from stream_app.cli.moderation import send_action
from stream_app.cli.options import Config, Json
from stream_app.cli.parameters import Argument, Option
from stream_app.errors import BadInput
from stream_app.output import print_json, say
from stream_app.ranking.patterns import matching_boards
from stream_app.settings import load_settings

SHOWN = 20


def retire(
    pattern: Annotated[str, Argument(metavar="PATTERN", help="A board, or a glob such as 'day:2026-*'.")],
    yes: Annotated[bool, Option("--yes", help="Retire them. Without this they are only listed.")] = False,
    config: Config = None,
    json: Json = False,
) -> None:
    """Remove boards that ratings name, such as past days', and free their places. This cannot be undone.

    Their ratings stay on all other boards. The pattern is matched now, so it never catches a later board.
    """
    from stream_app.store.counts import named_boards
    from stream_app.store.reader import Reader

    settings = load_settings(config)
    reader = Reader(settings)
    boards = matching_boards(pattern, named_boards(reader.redis) - set(settings.input.fixed_boards))
    if not boards and matching_boards(pattern, reader.boards()):
        raise BadInput(f"{pattern} matches only fixed or catalogue boards. Change input.boards and restart instead.")
    if not boards:
        raise BadInput(f"No board matches {pattern}.")
    if yes:
        return send_action("retire_board", "board", boards, settings).print(json, boards=boards)
    if json:
        return print_json({"sent": 0, "boards": boards})
    for board in boards[:SHOWN]:
        say(board)
    if rest := boards[SHOWN:]:
        say(f"and {len(rest):,} more, up to {rest[-1]}")
    say(f"Nothing was sent. To retire {'these' if len(boards) > 1 else 'it'} for good, add --yes.")
