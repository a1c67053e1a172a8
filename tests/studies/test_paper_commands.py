import sys
import tomllib
from math import ceil
from pathlib import Path

import numpy as np
import pytest

from stream_app.errors import BadInput, PunditError

FILE = "items.csv --counts a,b,c,d,e"


@pytest.fixture
def histograms(write):
    return lambda counts: write("items.csv", "item,a,b,c,d,e", ([f"i{i}", *row] for i, row in enumerate(counts)))


def full_items(items):
    rng = np.random.default_rng(0)
    return rng.multinomial(5000, rng.dirichlet([20] * 5, items))


def test_compare_on_the_papers_example(pundit, histograms):
    histograms([[6, 1, 13, 0, 0], [1, 10, 9, 0, 0], [0, 0, 0, 0, 1]])
    report = pundit(f"compare {FILE} -k 1 -n 1 --min-ratings 20 --model confidence --json")
    methods = {method["name"]: method for method in report["methods"]}
    assert report["items"] == 2
    assert {name: method["footrule"]["1"] for name, method in methods.items() if name != "Confidence model"} == {
        "Pundit": 0,
        "Mean score": 1,
        "Algorithm 2 as printed": 0,
        "Exhaustive search": 0,
    }
    assert methods["Confidence model"]["largest_error"] is None
    assert methods["Exhaustive search"]["largest_error"] < 1e-12
    errors = [run["largest_error"] for run in report["monte_carlo"]]
    assert errors[-1] < 0.015 < errors[0]


@pytest.mark.parametrize(("unranked", "distance"), [([0, 0, 0, 0, 3], 0), ([3, 0, 0, 0, 0], 1)])
def test_compare_ranks_by_score_as_a_board_does(pundit, histograms, unranked, distance):
    """Pundit prefers the item with few ratings. So does the score, unless the unranked pull the board's mean down."""
    histograms([[0, 0, 0, 0, 5], [0, 0, 0, 50, 50], *[unranked] * 20])
    options = f"{FILE} -k 1 -n 1 --min-ratings 5 --model score --json"
    methods = {method["name"]: method for method in pundit(f"compare {options}")["methods"]}
    assert methods["Score model"]["footrule"]["1"] == distance
    assert pundit(f"rank {options}")["top"][0]["item"] == f"i{distance}"


def test_calibrate_measures_the_score_models_list(pundit, histograms):
    histograms(full_items(30))
    targets = pundit(f"calibrate {FILE} --model score --min-ratings 1000 --json")["targets"]
    assert targets[0]["list_error"] > targets[-1]["list_error"] > 0


def test_compare_shows_where_algorithm_2_breaks(pundit, histograms):
    histograms([[0, 0, 0, 20, 30], *full_items(100)])
    assert "(1 NaN)" in pundit(f"compare {FILE} -k 50 --samples 10").stdout


def test_compare_with_no_item_ranked(pundit, histograms):
    histograms([[1, 1, 1, 1, 1]])
    with pytest.raises(BadInput, match="No item has 41 ratings; the most is 5"):
        pundit(f"compare {FILE}")


def test_calibrate_finds_half_the_degrees_of_freedom(pundit, histograms):
    histograms([*full_items(20), [100, 100, 100, 100, 100]])
    report = pundit(f"calibrate {FILE} --m-min 5000 --m-max 9000 --epsilon 0.03 --json")
    assert (report["c"], report["items"]) == (pytest.approx(2, abs=0.002), 20)
    assert report["required"] == ceil(report["c"] / 0.03)
    for target in report["targets"]:
        assert target["subsampled_error"] == pytest.approx(target["predicted_error"], rel=0.1)
    assert report["targets"][0]["list_error"] > report["targets"][-1]["list_error"] > 0


def test_calibrate_prints_a_setting_to_paste(pundit, histograms):
    histograms(full_items(3))
    text = pundit(f"calibrate {FILE}").stdout
    pasted = text[text.index("[ranking]") :]
    Path("pundit.toml").write_text(pasted)
    c = tomllib.loads(pasted)["ranking"]["c"]
    assert pundit(f"rank {FILE} --json")["required"] == ceil(c / 0.05) == 41


def test_calibrate_lowers_the_bar_for_a_small_file_and_says_so(pundit, histograms):
    histograms([[10, 10, 10, 10, 10], [1, 0, 0, 0, 0]])
    result = pundit(f"calibrate {FILE}")
    assert "may run low" in result.stderr
    assert "none to check" in result.stdout


@pytest.mark.parametrize(
    ("counts", "options", "message"),
    [
        ([[1, 1, 1, 1, 1]], "", "the most is 5"),
        ([[0, 0, 0, 0, 900]], "", "all agree"),
        ([[200] * 5], "--min-ratings 2000", "No item has the 2,000"),
        ([[200] * 5], "--m-min 600", "is above --m-max"),
        ([[200] * 5], "--plot out.txt", "must end in"),
        ([[200] * 5], "--plot nowhere/out.png", "does not exist"),
    ],
)
def test_calibrate_refuses(pundit, histograms, counts, options, message):
    histograms(counts)
    with pytest.raises(BadInput, match=message):
        pundit(f"calibrate {FILE} {options}")


def test_the_live_board_calibrates_as_its_file_does(make_service, write):
    rows = [(item, 1 + number**2 % 7 % 5) for item in "ab" for number in range(60)]
    write("ratings.csv", "item,rating", rows)
    service = make_service().start()
    service.json("send", "ratings.csv")
    assert service.settle().json("calibrate") == service.json("calibrate", "ratings.csv")


@pytest.mark.parametrize(("command", "label"), [("compare", "Monte Carlo"), ("calibrate", "expected KL divergence")])
def test_plots(pundit, histograms, command, label):
    histograms(full_items(3))
    pundit(f"{command} {FILE} --plot out.svg")
    assert label in Path("out.svg").read_text()


def test_a_plot_without_matplotlib_says_what_to_install(pundit, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(PunditError, match=r"pundit-stream\[plot\]"):
        pundit(f"compare {FILE} --plot out.png")
