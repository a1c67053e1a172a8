"""`pundit alerts FILE`."""

import json

import pytest
from click.testing import CliRunner

from stream_app.cli.main import app
from stream_app.errors import BadInput
from stream_app.trust import files

NOON = 1_704_110_400  # 2024-01-01T12:00:00Z
DAY = 86_400


def bombed(item, at=NOON):
    past = [{"item": item, "user": f"u{n}", "rating": 4 + n % 2, "ts": at - (n + 2) * DAY} for n in range(40)]
    return past + [{"item": item, "user": f"b{n}", "rating": 1, "ts": at + 60 * n + 0.5} for n in range(20)]


@pytest.fixture
def alerts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(events, *options):
        (tmp_path / "ratings.jsonl").write_text("\n".join(map(json.dumps, events)))
        return CliRunner().invoke(app, ["alerts", "ratings.jsonl", *options], catch_exceptions=False).stdout

    return run


def test_bursts_of_any_age_are_listed_latest_first(alerts, monkeypatch):
    monkeypatch.setattr(files, "PART_RATINGS", 70)
    events = bombed("old", NOON - 900 * DAY) + bombed("quiet")[:45] + bombed("-it's")[::-1]
    latest, old = json.loads(alerts(events, "--json"))["alerts"]
    assert latest | {"id": ""} == {
        "id": "",
        "item": "-it's",
        "title": None,
        "from": "2024-01-01T12:00:00Z",
        "to": "2024-01-01T12:19:01Z",
        "ratings": 20,
        "mean": 1,
        "usual_mean": 4.5,
        "exclude": """pundit exclude --from 2024-01-01T12:00:00Z --to 2024-01-01T12:19:01Z -- '-it'"'"'s'""",
        "excluded": False,
    }
    assert json.loads(alerts(events, "--json", "--for", "old"))["alerts"] == [old]
    assert "the latest 1 of 2" in alerts(events, "--limit", "1")


def test_only_ratings_that_count_raise_one(alerts):
    retractions = [{"item": "a", "user": f"b{n}", "action": "retract", "ts": NOON + DAY} for n in range(15)]
    one_user = [event | {"user": "one"} for event in bombed("a")[40:]]
    for events in bombed("a") + retractions, bombed("a")[:40] + one_user, bombed("a")[:1]:
        assert alerts(events) == "No unusual ratings.\n"


def test_a_confidence_rating_counts_as_its_mean(alerts):
    unsure = [event | {"rating": None, "confidence": [1, 1, 0, 0, 0]} for event in bombed("a")[40:]]
    (alert,) = json.loads(alerts(bombed("a")[:40] + unsure, "--json"))["alerts"]
    assert (alert["mean"], alert["usual_mean"]) == (1.5, 4.5)


def test_a_file_with_no_times_is_refused(alerts):
    with pytest.raises(BadInput, match="--ts"):
        alerts([{"item": "a", "rating": 5}])


def test_with_a_catalogue_variants_count_for_their_parent(alerts, tmp_path):
    (tmp_path / "products.csv").write_text("sku,name,of\nA,Anvil,\n" + "".join(f"A{n},,A\n" for n in range(4)))
    events = [event | {"item": f"A{place % 4}"} for place, event in enumerate(bombed("A"))]
    assert alerts(events) == "No unusual ratings.\n"
    (alert,) = json.loads(alerts(events, "--json", "--catalog", "products.csv", "--catalog-parent", "of"))["alerts"]
    assert (alert["item"], alert["title"], alert["ratings"]) == ("A", "Anvil", 20)
