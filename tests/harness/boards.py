"""A ranker's board, driven by hand."""

import numpy as np

from stream_app.ranking.views.view import Rows


def put(live, counts):
    """Set items' counts. An item with None leaves the board."""
    levels = len(live.board.values)
    table = np.array([row or [0] * levels for row in counts.values()], float).reshape(-1, levels)
    present = np.array([bool(row) for row in counts.values()], bool)
    live.take(Rows(live.board.items.numbers_of(list(counts)), table, present))


def set_hidden(live, item, hidden):
    numbers = live.board.items.numbers_of([item])
    live.board.items.hidden[numbers] = hidden
    live.set_hidden(numbers)
