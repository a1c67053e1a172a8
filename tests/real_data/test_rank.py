"""`pundit rank` on the public data sets."""

import json
import subprocess
import sys

import pytest


@pytest.mark.parametrize("name", ["ml-latest-small", "movietweetings-100k", "insteval", "goodbooks-10k"])
def test_rank_gives_the_known_board(shared, name):
    (case,) = [case for case in json.loads((shared / "cases/real_data.json").read_text()) if name in case["file"]]
    command = [sys.executable, "-m", "stream_app", "rank", shared / case["file"], *case["options"].split(), "--json"]
    board = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    for total in ("required", "items", "ranked", "ratings"):
        assert board[total] == case[total]
    top = [[row["item"], pytest.approx(row["probability"], abs=1e-11), row["ratings"]] for row in board["top"]]
    assert top == case["top"]
