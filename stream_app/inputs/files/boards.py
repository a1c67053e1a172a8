"""A file's ratings, counted by item on several boards at once."""

from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from stream_app.changes import column
from stream_app.errors import BadInput
from stream_app.inputs.files.hashing import coded
from stream_app.inputs.files.histograms import Histograms, _counted, _hiding_lines, _replaced
from stream_app.inputs.files.scan import Scan
from stream_app.inputs.files.standing import standing
from stream_app.settings import Settings


def histograms_by_board(
    found: Scan, settings: Settings, choose: Callable[[Iterable[str]], list[str]]
) -> list[Histograms]:
    """What `histograms_of` gives for each board that `choose` picks from the file's, at about the cost of one."""
    levels = settings.scale.levels
    blend = settings.input.repeats == "blend"
    changes = found.changes.with_row_index("line")
    if "shares" in changes:
        changes = changes.with_columns(pl.col("shares").str.json_decode(pl.List(pl.Int16)))
    names, codes = coded(changes["item"].fill_null(""))
    hidden = codes[_hiding_lines(changes, found.now)]
    rows = standing(changes, found.now, levels if blend else None)
    doubts = [] if blend else _replaced(found, rows)

    named = column(rows, "boards").cast(pl.String).fill_null("").str.split("\0").list.unique()
    on_named_boards = rows.with_columns(boards=named).explode("boards").filter(pl.col("boards") != "")
    by_board = {str(name): part for (name,), part in on_named_boards.partition_by("boards", as_dict=True).items()}
    by_board |= dict.fromkeys(settings.input.fixed_boards, rows)

    def counted(board: str) -> Histograms:
        items, which = np.unique(codes[by_board[board]["line"].to_numpy()], return_inverse=True)
        counts, _ = _counted(by_board[board], which.astype(np.int32), len(items), levels)
        shown = ~np.isin(items, hidden)
        return Histograms(board, [names[item] for item in items[shown].tolist()], counts[shown], doubts)

    if not (chosen := choose(by_board)):
        known = ", ".join(settings.input.boards)
        raise BadInput(f"Nothing in {found.name} is on such a board. Check --board; input.boards is {known}.")
    return [counted(board) for board in chosen]
