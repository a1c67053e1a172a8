"""The papers' experiments on the public data sets."""

import json
import subprocess
import sys

import polars as pl
import pytest

from core.error_model import ErrorCurve

AGH = "data/agh-ntia/agh_ntia_results.csv --user Tester_id --item PVS_id --rating Score --where Is_training=False"


@pytest.fixture
def pundit(shared):
    def run(line):
        command = [sys.executable, "-m", "stream_app", *line.split(), "--json"]
        return json.loads(subprocess.check_output(command, cwd=shared))

    return run


@pytest.fixture
def books(shared):
    return next(case for case in json.loads((shared / "cases/real_data.json").read_text()) if "books" in case["file"])


def test_footrule_from_the_mean_ranking(pundit, books):
    mean = pundit(f"compare {books['file']} {books['options']} --samples 10")["methods"][1]
    assert mean["footrule"] == pytest.approx(books["normalised_footrule_to_mean_ranking"], abs=5e-4)


def test_c_is_near_two(pundit, books):
    report = pundit(f"calibrate {books['file']} {books['options']}")
    assert 2.0 < report["c"] < 2.1
    assert report["items"] == 10_000


def test_the_law_runs_low_for_few_ratings(shared, books):
    counts = pl.read_csv(shared / books["file"]).head(2000).select(r"^ratings_\d$").to_numpy()
    curve = ErrorCurve.of(counts.astype(float))
    assert [m * curve.at(m) for m in (41, 205, 405)] == pytest.approx([2.107, 2.056, 2.028], abs=5e-4)


def test_noise_of_real_re_ratings(pundit):
    (kind,) = pundit(f"noise {AGH}")["kinds"]
    assert (kind["pairs"], kind["unanimous"]) == (1450, 559)
    assert kind["sigma"] == pytest.approx(0.538, abs=0.005)  # the root of the pairs' pooled sample variance
    assert min(fit["sigma_low"] for fit in kind["fits"]) > 0


@pytest.mark.parametrize(("trials", "pairs", "systems"), [(3, 1450, 4), (5, 290, 6)])
def test_the_papers_predictors(pundit, trials, pairs, systems):
    report = pundit(f"evaluate {AGH} --trial-predictors {trials}")
    assert (report["scored"], len(report["systems"]), report["systems"][0]["name"]) == (pairs, systems, "mean")
    assert report["systems"][0]["rmse_mean"] == report["magic_barrier"]["rmse_mean"]
    assert max(pair["error_paired"] for pair in report["pairs"]) > 0.05  # single trials cannot all be told apart
