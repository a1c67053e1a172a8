"""A board by item id: its rows, and the order of all its items."""

import msgspec
import numpy as np
import pytest

from stream_app.events import Row
from stream_app.ranking.board import ItemBoard
from stream_app.settings import Ranking, Settings

ONE_FIVE = [0, 0, 0, 0, 1]


def board_of(counts, **ranking):
    board = ItemBoard("all", Settings(ranking=Ranking(**ranking)))
    board.put(board.slots_of(list(counts)), list(counts.values()))
    return board


def test_a_score_board_ranks_from_one_rating_and_has_no_probability():
    board = board_of({"lucky": ONE_FIVE, "solid": [0, 0, 0, 20, 20], "poor": [0, 9, 0, 0, 0]}, model="score")
    rows = [(row.item, row.score, row.probability) for row in board.snapshot(10, version=1).top]
    mean = 4.06  # 203 stars in 50 ratings
    assert rows == [
        ("solid", pytest.approx((180 + 10 * mean) / 50), None),
        ("lucky", pytest.approx((5 + 10 * mean) / 11), None),
        ("poor", pytest.approx((18 + 10 * mean) / 19), None),
    ]


def test_a_hidden_items_ratings_are_no_part_of_the_boards_mean():
    board = board_of({"A": ONE_FIVE, "B": [1, 0, 0, 0, 0]}, model="score")
    board.set_hidden(board.ids.index("B"), True)
    assert [row.score for row in board.snapshot(10, version=1).top] == [5]
    board.set_hidden(board.ids.index("B"), False)
    assert [row.score for row in board.snapshot(10, version=2).top] == pytest.approx([35 / 11, 31 / 11])


@pytest.mark.parametrize("model", ["pundit", "confidence", "score"])
def test_the_whole_ranking_breaks_ties_as_the_rows_do(model):
    board = board_of({}, model=model, min_ratings=1)
    assert len(board.whole_ranking()) == len(board.engine.scores()) == 0
    tied = []
    for added in (["é", "b", "\U0001f600", "10"], ["\uff5e", "Z", "9", "b\0"]):
        tied += added
        board.put(board.slots_of(added), np.tile(ONE_FIVE, (len(added), 1)))
        whole = board.whole_ranking()
        rows = board.snapshot(10, version=1).top
        assert [board.ids[slot] for slot in whole] == [row.item for row in rows] == sorted(tied)
        assert board.engine.scores()[whole].tolist() == [row.score for row in rows]


def test_a_row_that_version_0_1_0_stored_still_opens():
    stored = """{"rank": 1, "item": "A", "probability": 1.0, "mean": 5.0, "ratings": 1, "counts": [0, 0, 0, 0, 1],
                 "mean_interval": [1.5, 5.0], "next_mean_higher": null}"""
    assert msgspec.json.decode(stored, type=Row).score is None
