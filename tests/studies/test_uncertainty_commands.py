import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from stream_app.errors import BadInput

RATINGS, PREDICTIONS = "user,item,rating", "user,item,prediction"
PAIRS = [(f"u{user}", f"i{item}") for user in range(20) for item in range(5)]


@pytest.fixture
def study(write):
    """Five trials a pair, and systems at three distances from the truth. Returns each pair's trials."""
    rng = np.random.default_rng(0)
    means = rng.uniform(2, 4, len(PAIRS))
    trials = np.clip(np.rint(rng.normal(means, 0.6, (5, len(PAIRS)))), 1, 5).astype(int)
    write("ratings.csv", RATINGS, ((*pair, r) for round in trials for pair, r in zip(PAIRS, round, strict=True)))
    good = rng.normal(means, 0.2)
    for name, values in {"good": good, "twin": good + 0.001, "bad": rng.normal(means, 0.8)}.items():
        write(f"{name}.csv", PREDICTIONS, reversed([(*pair, p) for pair, p in zip(PAIRS, values, strict=True)]))
    return dict(zip(PAIRS, trials.T, strict=True))


@pytest.fixture
def both_kinds(study, tmp_path):
    """The study, and from everyone the same broad confidence rating."""
    events = [{"user": u, "item": i, "rating": int(r)} for (u, i), trials in study.items() for r in trials]
    events += [{"user": u, "item": i, "confidence": [3, 4, 5, 4, 3]} for u, i in PAIRS]
    (tmp_path / "both.jsonl").write_text("\n".join(map(json.dumps, events)))
    return study


def test_noise_by_hand(pundit, write):
    rows = [("ann", "x", r) for r in (3, 4, 5)] + [("ann", "y", 2)] * 2 + [("bo", "x", 1)] * 2 + [("bo", "y", 5)]
    write("ratings.csv", RATINGS, rows)
    report = pundit("noise ratings.csv --precision 0.5 --json")
    (kind,) = report["kinds"]
    assert (report["rated_once"], kind["pairs"], kind["unanimous"], report["agreement"]) == (1, 3, 2, None)
    assert [(fit["user"], fit["item"], fit["trials"], fit["mu"], fit["sigma_ml"]) for fit in kind["fits"]] == [
        ("ann", "x", 3, 4, pytest.approx((2 / 3) ** 0.5)),
        ("ann", "y", 2, 2, 0),
        ("bo", "x", 2, 1, 0),
    ]
    assert (kind["user_categories"], kind["pair_categories"]) == ([0.5, 0, 0.5], [2 / 3, 0, 1 / 3])
    assert [user["name"] for user in kind["users"]] == ["ann", "bo"]
    assert [need["precision"] for need in kind["trials_needed"]] == [0.5]


def test_noise_needs_repeats(pundit, write):
    write("ratings.csv", RATINGS, [("ann", "x", 3)])
    with pytest.raises(BadInput, match="rated once"):
        pundit("noise ratings.csv")


def test_users_numbered_from_0_are_told_of_input_nobody(pundit, write):
    write("ratings.csv", RATINGS, [(0, "x", 3), (1, "x", 3), (1, "x", 4)])
    with pytest.raises(BadInput, match=r"1 of 3 have none, or one that input\.nobody lists"):
        pundit("noise ratings.csv")
    Path("pundit.toml").write_text("[input]\nnobody = []")
    assert pundit("noise ratings.csv --json")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_noise_compares_both_kinds(pundit, both_kinds):
    agreement, stated = pundit("noise both.jsonl --json")["agreement"], np.repeat([1, 2, 3, 4, 5], [3, 4, 5, 4, 3])
    tests = {"ks": stats.ks_2samp, "welch": lambda a, b: stats.ttest_ind(a, b, equal_var=False), "levene": stats.levene}
    for name, test in tests.items():
        rejected = [pair for pair, trials in both_kinds.items() if test(trials, stated).pvalue < 0.05]
        assert agreement["ratings"][name] == {"tested": 100, "rejected": len(rejected)}
        assert agreement["ratings_by_item"]["i3"][name]["rejected"] == sum(item == "i3" for _, item in rejected)
    assert agreement["items"]["tests"]["ks"] == {"tested": 5, "rejected": 5}
    assert len(agreement["users"]["delta_q_each"]) == 20


def test_evaluate_ranks_and_gives_a_verdict(pundit, study):
    report = pundit("evaluate ratings.csv bad.csv good.csv --json")
    assert [(pair["better"], pair["worse"]) for pair in report["pairs"]] == [("good", "bad")]
    assert report["verdict"].startswith("good is really better")
    for system in report["systems"]:
        assert system["best_case"]["rmse_mean"] < system["rmse_mean"] < system["worst_case"]["rmse_mean"]
        assert report["magic_barrier"]["rmse_mean"] < system["rmse_mean"]
    assert "Verdict: No clear winner" in pundit("evaluate ratings.csv bad.csv good.csv twin.csv").stdout


def test_trial_predictors_are_equation_6(pundit, study):
    trials = np.array(list(study.values()))
    expected = {"mean": trials.mean(axis=1), **{f"trial-{t + 1}": trials[:, t] for t in range(5)}}
    report = pundit("evaluate ratings.csv --trial-predictors 2 --json")
    assert {system["name"]: system["rmse_observed"] for system in report["systems"]} == pytest.approx(
        {name: np.sqrt(np.mean((trials - predicted[:, None]) ** 2)) for name, predicted in expected.items()}
    )


def test_single_ratings_need_sigma(pundit, write):
    write("ratings.csv", RATINGS, [("ann", "x", 3), ("bo", "x", 4)])
    write("a.csv", PREDICTIONS, [("ann", "x", 3), ("bo", "x", 4), ("cy", "x", 1)])
    with pytest.raises(BadInput, match="--sigma"):
        pundit("evaluate ratings.csv a.csv")
    (system,) = pundit("evaluate ratings.csv a.csv --sigma 0.5 --json")["systems"]
    chi = stats.chi(2, scale=0.5 / 2**0.5)
    assert (system["rmse_mean"], system["rmse_sd"]) == pytest.approx((chi.mean(), chi.std()), rel=1e-4)
    assert "left out 1 predictions" in pundit("evaluate ratings.csv a.csv --sigma 0.5").stderr


def test_lone_ratings_among_repeats_take_the_pooled_sigma_or_the_given_one(pundit, write):
    write("ratings.csv", RATINGS, [("ann", "x", 3), ("ann", "x", 4), ("bo", "x", 4)])
    write("a.csv", PREDICTIONS, [("bo", "x", 4)])
    for option, sigma in (("", 0.5**0.5), ("--sigma 2", 2)):
        barrier = pundit(f"evaluate ratings.csv a.csv {option} --json")["magic_barrier"]
        assert barrier["rmse_mean"] == pytest.approx(stats.halfnorm.mean(scale=sigma), rel=1e-3)


def test_evaluate_tests_whether_both_kinds_give_one_rmse(pundit, both_kinds):
    (system,) = pundit("evaluate both.jsonl good.csv --json")["systems"]
    assert system["kinds"]["differ"]
    assert system["rmse_mean"] == system["kinds"]["re_rating"]["rmse_mean"] < system["kinds"]["confidence"]["rmse_mean"]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([("u0", "i0", 3)], "", "same pairs.\nother lacks 99 of 100, such as user u0, item i1"),
        ([("0", "0", 3)], "", "none of the rated pairs. Its first is user 0"),
        ([], "", "It is empty"),
        ([("u0", "i0", 3), ("u0", "i0", 4)], "", "different predictions for user u0, item i0"),
        ([("u0", "i0", 1e300)], "", "far off the scale"),
        ([("u0", "i0", 3)], "good.csv", "2 systems would be named good"),
        ([("u0", "i0", 3)], "--sigma nan", "--sigma must lie"),
        ([("u0", "i0", 3)], "--trial-predictors 6", "the most is 5"),
    ],
)
def test_evaluate_refuses(pundit, study, write, rows, options, message):
    write("other.csv", PREDICTIONS, rows)
    with pytest.raises(BadInput, match=message):
        pundit(f"evaluate ratings.csv good.csv other.csv {options}")


def test_common_scores_the_pairs_that_all_cover(pundit, study, write):
    write("other.csv", PREDICTIONS, [("u0", "i0", 3), ("u0", "i0", 3), ("u1", "i0", 3)])
    assert pundit("evaluate ratings.csv good.csv other.csv --common --json")["scored"] == 2


def test_plots_and_tables_keep_names_as_text(pundit, both_kinds):
    Path("bad.csv").rename("_$\\bad{$\x1b.csv")
    text = pundit("evaluate both.jsonl good.csv _$\\bad{$\x1b.csv --plot rmse.svg").stdout
    assert "_$\\bad{$\\x1b" in Path("rmse.svg").read_text()
    assert "_$\\bad{$\\x1b" in text
    assert "Levene" in pundit("noise both.jsonl --plot noise.svg").stdout
    assert "Precision of user-specific noise" in Path("noise.svg").read_text()
