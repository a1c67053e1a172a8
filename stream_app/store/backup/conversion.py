"""The changes of settings that an import can make, because the stored ratings hold all that they need."""

import re

from msgspec.structs import replace

from stream_app.settings import Input
from stream_app.settings.source import template_parts
from stream_app.store.layout import Layout


def converted(exported: Layout, wanted: Layout) -> Layout:
    """The export's layout, with each part that an import can change as it is wanted."""
    scale = exported.scale
    if wanted.scale[: len(scale)] == scale:  # more levels on top leave the number of every stored level as it is
        scale = wanted.scale
    boards = exported.boards
    if _only_fixed_boards_differ(exported, wanted):
        boards = wanted.boards
    return replace(exported, scale=scale, boards=boards, shards=wanted.shards)


def board_successors(exported: Layout, wanted: Layout, board: str) -> set[str]:
    """The boards that take over the announced and departed items of one of the export's boards."""
    old_fixed = _fixed(exported)
    new_fixed = _fixed(wanted)
    if board in old_fixed:
        return new_fixed
    return {board} if old_fixed else {board, *new_fixed}


def _only_fixed_boards_differ(exported: Layout, wanted: Layout) -> bool:
    """A rating stores the boards that templates made, without any that was also a fixed board."""
    changed = _fixed(exported) ^ _fixed(wanted)
    could_be_made = any(_could_make(template, board) for template in _templates(wanted) for board in changed)
    return _templates(exported) == _templates(wanted) and not could_be_made


def _could_make(template: str, board: str) -> bool:
    pattern = "".join(re.escape(literal) + (".*" if field else "") for literal, field, _ in template_parts(template))
    return re.fullmatch(pattern, board, re.DOTALL) is not None


def _fixed(layout: Layout) -> set[str]:
    return set(Input(boards=layout.boards).fixed_boards)


def _templates(layout: Layout) -> set[str]:
    return set(Input(boards=layout.boards).templates)
