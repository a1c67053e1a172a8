"""The limit on boards. A rating that names a board past it still counts on its other boards."""

from collections.abc import Collection, Sequence

from stream_app.inputs.changes import Change


def new_boards(changes: Sequence[Change], admitted: Collection[str]) -> list[str]:
    """Those that the changes name and that are not known to be within the limit, in the order of the log."""
    named = dict.fromkeys(board for change in changes for board in change.boards)
    return [board for board in named if board not in admitted]


def leave_out(changes: Sequence[Change], refused: set[str]) -> None:
    for change in changes:
        if not refused.isdisjoint(change.boards):
            change.boards = tuple(board for board in change.boards if board not in refused)
