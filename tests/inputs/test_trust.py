"""Weights and exclusions, as the mapper and files read them."""

import json

import pytest

from stream_app.cli.checking import check_file
from stream_app.cli.file_options import FileOptions
from stream_app.cli.reading import read_events, read_histograms, read_trials
from stream_app.errors import BadInput
from tests.inputs.records import change_of, record, reject_of, settings

RATING = {"item": "A", "rating": 5}
VERIFIED = {"field": "verified", "values": {"true": 1, "false": 0.25, "Staff": 0}}
NUMERIC = {"field": "verified"}
PERIOD = {"action": "exclude", "item": "A", "from": 10, "to": "1970-01-01T00:00:20Z"}


@pytest.mark.parametrize(
    ("setting", "value", "weight"),
    [
        *[(VERIFIED, value, 1000) for value in (True, "TRUE", " true", 1, "1")],
        *[(VERIFIED, value, 250) for value in (False, "False", 0)],
        (VERIFIED, "staff", 0),
        *[(VERIFIED | {"default": 0.5}, value, 500) for value in (None, "", "maybe", [], {})],
        *[(NUMERIC, value, 300) for value in (0.3, "0.3", "0,3", 0.3004)],
        (NUMERIC, 0, 0),
        (NUMERIC | {"default": 0}, "n/a", 0),
    ],
)
def test_weights(setting, value, weight):
    assert change_of(RATING | {"verified": value}, weight=setting)["weight"] == weight


@pytest.mark.parametrize(
    ("setting", "given", "reason"),
    [
        (VERIFIED, {}, "missing_field"),
        (NUMERIC, {"verified": ""}, "missing_field"),
        (VERIFIED, {"verified": "maybe"}, "bad_weight"),
        (NUMERIC, {"verified": "n/a"}, "bad_weight"),
        *[(NUMERIC | {"default": 1}, {"verified": value}, "bad_weight") for value in (1.01, -1, True, "false")],
    ],
)
def test_bad_weights(setting, given, reason):
    rejected = reject_of(RATING | given, weight=setting)
    assert rejected.reason == reason
    assert "input.weight" in rejected.message


@pytest.mark.parametrize("action", ["retract", "announce", "hide"])
def test_only_a_rating_needs_a_weight(action):
    assert "weight" not in change_of({"action": action, "item": "A", "user": "u"}, weight=VERIFIED)


def test_a_row_has_a_weight_and_its_delete_needs_none():
    source = {"format": "debezium", "weight": VERIFIED}
    insert = {"op": "c", "source": {}, "after": RATING | {"verified": 0}}
    assert change_of(record(insert, {"id": 1}), **source)["weight"] == 250
    assert change_of(record(None, {"id": 1}), **source)["action"] == "retract"


def test_exclusions_pass_any_filter_and_only_they_read_a_period():
    period = change_of(PERIOD, filter={"status": "ok"})
    assert (period["outcome"], period["item"], period["from"], period["to"]) == ("excluded", "A", 10**7, 2 * 10**7)
    user = change_of({"action": "include", "user": 7}, filter={"status": "ok"})
    assert (user["outcome"], user["user"]) == ("included", "7")
    assert "from" not in change_of(RATING | {"from": "the app", "to": []})


@pytest.mark.parametrize(
    ("changed", "reason"),
    [
        ({"to": None}, "missing_field"),
        ({"item": None}, "missing_field"),
        ({"item": None, "from": None, "to": None, "user": "guest"}, "missing_field"),
        ({"user": "u"}, "ambiguous"),
        ({"user": "u", "item": None}, "ambiguous"),
        ({"to": 10}, "bad_time"),
        ({"from": "soon"}, "bad_time"),
    ],
)
def test_an_unclear_exclusion_is_rejected(changed, reason):
    assert reject_of(PERIOD | changed).reason == reason


@pytest.fixture
def reviews(tmp_path):
    (tmp_path / "reviews.csv").write_text("item,rating,Bought\nA,5,Y\nA,1,n\nB,4,\nC,3,staff\n")
    return [tmp_path / "reviews.csv"]


BOUGHT = FileOptions(weight="bought", weight_values="Y=1, N=0.25,staff=0", weight_default=0.5)


def test_options_weigh_a_file(reviews):
    found = read_histograms(reviews, settings(), BOUGHT)
    assert (found.items, found.counts.tolist()) == (["A", "B"], [[0.25, 0, 0, 0, 1], [0, 0, 0, 0.5, 0]])
    assert check_file(reviews, settings(), BOUGHT).weights == {"1": 1, "0.5": 1, "0.25": 1, "0": 1}
    assert read_histograms(reviews, settings(weight=VERIFIED), FileOptions(weight="")).counts.sum() == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (FileOptions(weight="verified", weight_default=1), "no column verified for the weight"),
        (FileOptions(weight="bought"), "line 2: the weight 'Y' is not a number; weigh words with --weight-values"),
        (FileOptions(weight="bought", weight_values="Y"), "not VALUE=WEIGHT"),
        (FileOptions(weight="bought", weight_values="Y=2"), "<= 1"),
        (FileOptions(weight_default=1), "need field"),
    ],
)
def test_bad_options(reviews, options, message):
    with pytest.raises(BadInput, match=message):
        read_histograms(reviews, settings(), options)


@pytest.mark.parametrize(
    ("workers", "sent"), [(NUMERIC, [1, 0.25, 0.5, 0]), (VERIFIED | {"default": 0.5}, ["true", "false", None, "Staff"])]
)
def test_send_spells_weights_as_the_workers_read_them(reviews, workers, sent):
    (records,) = read_events(reviews, settings(weight=workers), BOUGHT)
    assert [json.loads(value)["verified"] for _, value in records] == sent


@pytest.mark.parametrize(("workers", "message"), [({}, "would ignore the weights"), (VERIFIED, "has the weight 0.5")])
def test_send_refuses_weights_that_the_workers_would_lose(reviews, workers, message):
    with pytest.raises(BadInput, match=message):
        read_events(reviews, settings(weight=workers), BOUGHT)


def test_the_study_of_repeats_leaves_out_what_is_excluded(tmp_path):
    events = [RATING | {"user": "u", "ts": ts} for ts in (9, 10, 19, 20)] + [PERIOD]
    (tmp_path / "events").write_text("\n".join(map(json.dumps, events)))
    assert len(read_trials([tmp_path / "events"], settings(), FileOptions()).levels) == 2
