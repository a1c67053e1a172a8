"""`pundit.rank`. Every warning is an error here, unless a test expects it."""

import json
import logging
import shlex
import warnings
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner

import pundit
from pundit import own_core
from stream_app.cli.main import app

pytestmark = pytest.mark.filterwarnings("error")

EXPORTS = Path(__file__).parents[1] / "cli/exports"
COUNTED = [case for case in json.loads((EXPORTS / "cases.json").read_text()) if "counts" in case]
RATINGS = {"user": [1, 1, 2, 3], "item": [7, 7, 7, 8], "rating": [5, 1, 4, 2], "ts": [20, 10, 10, 10]}
RIGHT = {7: [0, 0, 0, 1, 1], 8: [0, 1, 0, 0, 0]}
DAYS = [date(2024, 1, 2), *[date(2024, 1, 1)] * 3]
either_kind = pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame], ids=["pandas", "Polars"])


def counts(ratings, **options):
    board = pundit.rank(ratings, min_ratings=1, **options)
    return dict(zip(board["item"].to_list(), board["counts"].to_list(), strict=True))


@pytest.mark.parametrize("model", ["pundit", "score", "confidence"])
def test_every_row_is_what_the_command_prints(tmp_path, capsys, model):
    rng = np.random.default_rng(0)
    highest = {"user": 100, "item": 600, "rating": 5, "ts": 10**6}
    columns = {name: rng.integers(1, most + 1, 5000) for name, most in highest.items()}
    pl.DataFrame(columns).write_csv(path := tmp_path / "ratings.csv")
    options = ["--model", model, "--min-ratings", "2", "-k", "3", "-n", "600", "--json"]
    rows = json.loads(CliRunner().invoke(app, ["rank", str(path), *options]).stdout)["top"]
    assert len(rows) > 500  # past the depth of a snapshot
    printed = pl.DataFrame(rows).with_columns(
        pl.col("probability").cast(pl.Float64),
        mean_low=pl.col("mean_interval").list.first(),
        mean_high=pl.col("mean_interval").list.last(),
    )

    for ratings in path, str(path), pl.DataFrame(columns), pl.LazyFrame(columns), pd.DataFrame(columns):
        board = pundit.rank(ratings, model=model, min_ratings=2, k=3)
        if isinstance(ratings, pd.DataFrame):
            board = pl.DataFrame(board.to_dict("list")).fill_nan(None)
        assert board.cast({"item": pl.String}).rows() == printed.select(board.columns).rows()
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("case", COUNTED, ids=lambda case: case["files"][0])
def test_files_as_people_have_them(case):
    words = shlex.split(case["options"])
    options = {flag[2:]: value for flag, value in zip(words[::2], words[1::2], strict=True)}
    with warnings.catch_warnings(action="ignore", category=pundit.DataWarning):
        assert counts([EXPORTS / file for file in case["files"]], **options) == case["counts"]


@pytest.mark.parametrize(
    "column",
    [
        {"user": pd.array([1, 1, None, None], "Int64")},
        {"user": [1, 1, np.nan, np.nan]},
        {"user": pd.array(["a", "a", None, None], "str")},
        {"user": pd.array(["a", "a", pd.NA, ""], "string")},
        {"user": pd.Categorical(["a", "a", None, "b"])},
        {"user": pd.Series([1, 1.0, "b", np.nan], dtype=object)},
        {"user": [UUID(int=1), UUID(int=1), UUID(int=2), None]},
        {"user": [2**70, 2**70, 2**70 + 1, 2**200]},
        {"rating": pd.array([5, 1, 4, 2], "Float32")},
        {"rating": np.array([5, 1, 4, 2], np.float16)},
        {"rating": pd.Categorical([5, 1, 4, 2], ordered=True)},
        {"rating": [5, "1", "4 stars", Decimal(2)]},
        {"rating": list(map(Decimal, "5142"))},
        {"ts": DAYS},
        {"ts": pd.to_datetime(DAYS).as_unit("s")},
        {"ts": pd.to_datetime(DAYS).as_unit("ns").tz_localize("Asia/Tokyo")},
        {"ts": pd.to_datetime([None, *DAYS[1:]])},
        {"ts": pd.PeriodIndex(DAYS, freq="D")},
        {"ts": pd.Series([datetime(2024, 1, 2, tzinfo=UTC), "2024-01-01", pd.NaT, None], dtype=object)},
        {"ts": [2.5, 2.25, 1, 1]},
        {"unread": [object(), 1, {}, None]},
    ],
    ids=lambda column: next(iter(column)),
)
def test_the_types_of_pandas(column):
    frame = pd.DataFrame(RATINGS | column)
    before = frame.copy()
    assert counts(frame) == RIGHT
    pd.testing.assert_frame_equal(frame, before)


def test_a_named_index_and_numbered_columns():
    frame = pd.DataFrame(RATINGS)
    assert counts(frame.set_index(["user", "item"])) == counts(frame[::-1]) == RIGHT
    assert counts(frame.set_axis(range(4), axis=1), user=0, item=1, rating=2, ts=3) == RIGHT


@pytest.mark.parametrize("dtype", ["int32", "UInt64", "float64", "category", "str"])
def test_pandas_ids_keep_their_type(dtype):
    frame = pd.DataFrame(RATINGS).rename(columns={"item": "movieId"}).astype({"movieId": dtype})
    board = pundit.rank(frame, model="score")
    assert board["item"].dtype == frame["movieId"].dtype
    assert len(board.merge(frame, left_on="item", right_on="movieId")) == 4


@pytest.mark.parametrize("dtype", [pl.UInt16, pl.Float64, pl.String, pl.Categorical, pl.Enum(["8", "7"])])
def test_polars_ids_keep_their_type(dtype):
    frame = pl.DataFrame(RATINGS).with_columns(pl.col("item").cast(pl.String).cast(dtype))
    assert len(pundit.rank(frame, model="score").join(frame, on="item")) == 4


@either_kind
def test_options_take_python_values(kind):
    frame = kind(
        {
            "item": ["A"] * 4,
            "answer": ["Yes, very", "No", "?", "No"],
            "shop": ["a, b", "c", "c", "d"],
            "spam": [False] * 4,
            "verified": [True, False, True, True],
        }
    )
    options = {"rating": "answer", "scale": (0, 1), "labels": ["No", "Yes, very"], "unrated": ["?"]}
    options |= {"where": {"shop": ["a, b", "c"], "spam": False}, "k": np.int64(1)}
    assert counts(frame, weight="verified", weight_values={True: 1, False: 0.25}, **options) == {"A": [0.25, 1]}


@either_kind
def test_a_missing_rating_may_mean_none(kind):
    frame = kind({"item": [7, 8], "rating": [1.0, np.nan]})
    assert counts(frame, unrated=np.nan) == counts(frame, unrated=[None]) == {7: [1, 0, 0, 0, 0]}


@either_kind
def test_a_catalogue_and_a_window(kind):
    ratings = kind(RATINGS | {"ts": DAYS})
    products = kind({"item": [7, 8], "title": ["Up", "Heat"], "genres": ["Kids|Fun", "Crime"]})
    board = pundit.rank(ratings, catalog=products, board="genre:Fun", model="score")
    assert (board["item"].to_list(), board["title"].to_list()) == ([7], ["Up"])
    assert counts(ratings, window=timedelta(hours=12)) == {7: [0, 0, 0, 0, 1]}
    assert counts(ratings, at=datetime(2024, 1, 1, 12)) == {7: [1, 0, 0, 1, 0], 8: RIGHT[8]}
    variants = kind({"item": ["7", "8", "007"], "of": ["007", "007", None]})
    assert counts(ratings, catalog=variants, catalog_parent="of") == {"007": [0, 1, 0, 1, 1]}


@either_kind
def test_an_empty_board_has_its_columns(kind):
    with pytest.warns(pundit.DataWarning, match='No item has the 41 ratings.*`min_ratings`, or give model="score"'):
        unranked = pundit.rank(kind(RATINGS))
    for board in unranked, pundit.rank(kind(RATINGS)[:0]), pundit.rank(kind(RATINGS), model="score", n=0):
        assert (type(board), board.shape) == (kind, (0, 10))


@either_kind
@pytest.mark.parametrize(
    ("column", "options", "message"),
    [
        ({"rating": [5.0, 4.5, 1.0, 2.0]}, {}, r'the frame, row 1: the rating 4\.5 .* scale="0\.5:5:0\.5" fits every'),
        ({"rating": ["5", "x", "1", "2"]}, {}, r"check `rating`, `labels` and `unrated`\. .* with skip_bad=True\.$"),
        (
            {},
            {"review_id": "key"},
            "no column key for the review_id; it has: user, item, rating, ts. Check `review_id`",
        ),
        ({"id": [1] * 4, "item": [1] * 4}, {"user": ""}, 'give id="". If they are edits, give id="id".'),
        ({}, {"model": "best"}, "choose from: pundit, confidence, score"),
        ({}, {"scale": "stars"}, "`scale` stars is not MIN:MAX"),
        ({}, {"board": "genre:x"}, "Check `board`"),
        ({}, {"n": -1}, "n must be a whole number"),
        ({}, {"config": {"rankings": {}}}, "Unknown setting rankings"),
    ],
)
def test_errors_speak_of_keywords(kind, column, options, message):
    with pytest.raises(ValueError, match=message) as raised:
        pundit.rank(kind(RATINGS | column), **options)
    assert "--" not in str(raised.value)


def test_wrong_arguments():
    with pytest.raises(TypeError, match="Did you mean 'min_ratings'"):
        pundit.rank(pl.DataFrame(RATINGS), minratings=1)
    with pytest.raises(TypeError, match="not dict"):
        pundit.rank(RATINGS)
    with pytest.raises(pundit.BadInput, match="No such file"):
        pundit.rank("no such file.csv")


def test_doubts_are_warnings_at_the_callers_line_and_the_rest_is_logged(caplog):
    frame = pl.DataFrame({"item": ["Mug", "mug", "mug"], "rating": ["5", "4", "x"]})
    with caplog.at_level(logging.INFO, "pundit"), pytest.warns(pundit.DataWarning) as caught:
        pundit.rank(frame, model="score", skip_bad=True)
    skipped, alike = (str(warning.message) for warning in caught)
    assert ("Skipped 1 bad row" in skipped, "'Mug', 'mug'" in alike) == (True, True)
    assert caught[0].filename == __file__
    assert "item from item, rating from rating; no user" in caplog.text


def test_settings_apply_only_when_given(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PUNDIT_SCALE__MAX", "3")
    Path("pundit.toml").write_text("[scale]\nmax = 6\n")
    frame = pl.DataFrame(RATINGS)
    config = {"scale": {"max": 7}, "ranking": {}}
    assert [len(counts(frame, config=each)[7]) for each in (None, "pundit.toml", config)] == [5, 6, 7]
    assert config["ranking"] == {}


@pytest.mark.parametrize("first", ["", "import core.board"])
def test_rank_works_beside_a_projects_core_and_without_pandas(run_in_project, first):
    script = f"""
{first}
import sys, polars, pundit
sys.modules["pandas"] = sys.modules["pyarrow"] = None
ratings = polars.DataFrame({RATINGS})
for model in "pundit", "score", "confidence":
    print(pundit.rank(ratings, model=model, min_ratings=1, k=1, half_life="1d")["item"][0], end=" ")
import core.board
print(core.OWNER, core.board.OWNER)
"""
    assert run_in_project(script) == "7 7 7 theirs theirs\n"


def test_the_released_core_is_the_one_that_rank_uses():
    import core
    from stream_app.ranking import board

    assert pundit.rank
    assert board.Board is core.Board


def test_a_core_that_was_installed_over_ours_is_named(tmp_path, monkeypatch):
    (tmp_path / "core").mkdir()
    (tmp_path / "core/__init__.py").touch()
    monkeypatch.setattr(own_core, "PACKAGES", tmp_path)
    for block in own_core.own_core(), pundit.embedded():
        with pytest.raises(pundit.PunditError, match="installed over ours"), block:
            pass


@pytest.mark.parametrize("kind", [object, "category"])
@pytest.mark.parametrize("others", [["a", "b", "c"], [7, None, "c"]])
def test_a_lone_surrogate_is_named(kind, others):
    """Python makes one of each byte that it could not decode under errors="surrogateescape"."""
    frame = pd.DataFrame(RATINGS | {"user": pd.Series(["caf\udce9", *others], dtype=object).astype(kind)})
    with pytest.raises(pundit.BadInput, match=r"column user holds 'caf\\udce9'.* lone surrogate"):
        pundit.rank(frame)
