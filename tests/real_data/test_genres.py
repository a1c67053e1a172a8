"""Every MovieLens genre board against a computation in plain Python."""

import csv
import json
from collections import defaultdict
from fractions import Fraction
from math import prod, sumprod

import pytest
from click.testing import CliRunner

from stream_app.cli.main import app

LEVELS = 10
SHOWN = 5000  # more than any genre has films


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def folder(shared):
    return shared / "data/ml-latest-small"


@pytest.fixture(scope="module")
def histograms(folder):
    counts = defaultdict(lambda: [0] * LEVELS)
    for rating in rows_of(folder / "ratings.csv"):
        counts[rating["movieId"]][int(float(rating["rating"]) * 2) - 1] += 1
    return counts


def genre_boards(films, histograms):
    """Each board's films, with their titles and counts."""
    boards = defaultdict(dict)
    for film in films:
        for genre in film["genres"].split("|"):
            boards[f"genre:{genre}"][film["movieId"]] = film["title"].strip(), histograms[film["movieId"]]
    return boards


def chance_of_first(film, rated):
    """That no rival's random rating is above the film's."""
    rivals = [counts for rival, counts in rated.items() if rival != film]
    unbeaten = [prod(sum(counts[: level + 1]) / sum(counts) for counts in rivals) for level in range(LEVELS)]
    return sumprod(rated[film], unbeaten) / sum(rated[film])


def assert_board(snapshot, films):
    ranked = {film: row for film, row in films.items() if sum(row[1]) >= snapshot["min_ratings"]}
    assert (snapshot["items"], snapshot["ratings"]) == (len(films), sum(sum(counts) for _, counts in films.values()))
    assert {row["item"]: (row["title"], row["counts"]) for row in snapshot["top"]} == ranked
    for row in snapshot["top"]:
        mean = Fraction(sum(level * count for level, count in enumerate(row["counts"], 1)), 2 * row["ratings"])
        assert row["mean"] == pytest.approx(mean)
    rated = {film: counts for film, (_, counts) in ranked.items()}
    chances = [chance_of_first(row["item"], rated) for row in snapshot["top"]]
    assert [row["probability"] for row in snapshot["top"]] == pytest.approx(chances, abs=1e-9)
    assert chances == pytest.approx(sorted(chances, reverse=True), abs=1e-9)


def test_from_the_files(folder, histograms):
    boards = genre_boards(rows_of(folder / "movies.csv"), histograms)
    assert len(boards) == 20
    for board, films in boards.items():
        files = [str(folder / "ratings.csv"), "--catalog", str(folder / "movies.csv")]
        options = ["--scale", "0.5:5:0.5", "--board", board, "-k", "1", "-n", str(SHOWN), "--json"]
        result = CliRunner().invoke(app, ["rank", *files, *options], catch_exceptions=False)
        assert_board(json.loads(result.stdout), films)


def assert_live(service, films, histograms):
    boards = genre_boards(films, histograms)
    assert service.settle().reader.boards() == sorted(["all", *boards])
    for board, on_board in boards.items():
        assert_board(service.snapshot(board), on_board)
        assert service.reader.histograms(board) == {film: counts for film, (_, counts) in on_board.items()}
        assert service.followed(board)[0] == [row["item"] for row in service.snapshot(board)["top"][:10]]


def test_through_kafka_as_films_move_and_after_redis_is_wiped(folder, histograms, make_service):
    service = make_service(
        scale={"min": 0.5, "step": 0.5},
        catalog={"topic": "films", "split": {"genres": "|"}},
        input={"boards": ["all", "genre:{catalog.genres}"]},
        ranking={"k": 1},
    ).start()
    sent = service.json("send", folder / "ratings.csv", "--catalog", folder / "movies.csv")
    films = rows_of(folder / "movies.csv")
    assert (sent["sent"], sent["catalog"]["sent"]) == (100_836, len(films))
    assert_live(service, films, histograms)

    # Every seventh film takes its neighbour's genres, one genre is renamed, and every fiftieth film is removed.
    moved = [
        film | {"genres": films[place - 1]["genres"]} if place % 7 == 0 else film for place, film in enumerate(films)
    ]
    moved = [film | {"genres": film["genres"].replace("Western", "Frontier")} for film in moved]
    changed = [film for film, before in zip(moved, films, strict=True) if film != before]
    removed = [film["movieId"] for film in moved[::50]]
    service.send(*changed, keys=[film["movieId"] for film in changed], topic="films")
    service.send(*[None] * len(removed), keys=removed, topic="films")
    remaining = [film for film in moved if film["movieId"] not in removed]
    assert_live(service, remaining, histograms)
    assert service.followed("genre:Western")[0] == []

    assert_live(service.wipe(), remaining, histograms)
