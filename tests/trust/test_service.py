"""A review bomb on a real worker: noticed, explained and undone, through each interface."""

import json
import shlex
import time
from datetime import UTC, datetime
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import jsonschema
import pytest
from click.testing import CliRunner

from stream_app.cli.main import app
from stream_app.settings import environment_for

DAY = 86_400
SCHEMA = Path(__file__).parents[2] / "docs/schemas/unusual_ratings.json"


def ratings(item, stars, count, start, step, **fields):
    return [
        {"item": item, "user": f"u{start}-{n}", "rating": stars[n % len(stars)], "ts": start + n * step} | fields
        for n in range(count)
    ]


def test_a_bomb_is_noticed_explained_and_undone(make_service):
    service = make_service(ranking={"model": "score"}, input={"boards": ["all", "shop:{shop}"]})
    topic = f"{service.settings.namespace}-alerts"
    service.configure(kafka={"alerts_topic": topic})

    def pundit(*arguments):
        return CliRunner().invoke(app, arguments, env=environment_for(service.settings), catch_exceptions=False).stdout

    def get(path):
        time.sleep(0.3)  # answers are cached for less
        return json.load(urlopen(service.url + path))

    now = int(time.time())
    for item, stars in {"best": [5, 5, 4], "second": [5, 4], "third": [4], "last": [2]}.items():
        service.send(*ratings(item, stars, 30, now - 40 * DAY, DAY, shop="x"))
    service.send(*ratings("last", [5], 12, now - 3 * DAY, 1)).start()  # a burst in the backfill
    assert pundit("alerts") == "No unusual ratings.\n"
    too_short = json.loads(pundit("explain", "best", "--since", "7d", "--json"))
    assert (too_short["history_reaches"], too_short["then"]["rank"]) == (False, 1)
    assert "does not reach" in too_short["summary"][0]

    before = datetime.now(UTC).isoformat().replace("+00:00", "Z")
    start = int(time.time()) + 1
    service.send(*ratings("best", [1], 25, start, 0, shop="y")).settle()
    (alert,) = get("/api/alerts?item=best")["alerts"]
    assert json.loads(pundit("alerts", "--json"))["alerts"] == [alert]
    assert (alert["ratings"], alert["mean"], alert["usual_mean"]) == (25, 1, 4.6667)
    assert get("/api/alerts?item=second") == {"total": 0, "alerts": []}
    assert "1 in the last day" in pundit("status")
    assert b'"} 1.0' in next(line for line in urlopen(f"{service.url}/metrics") if line.startswith(b"pundit_alerts_t"))
    (record,) = service.records(topic)
    event = json.loads(record.value())
    jsonschema.validate(event, json.loads(SCHEMA.read_text()))
    assert (record.key(), event["alert"], event["from"], event["to"]) == (
        b"best",
        alert["id"],
        alert["from"],
        alert["to"],
    )
    assert service.counts()["best"] == [25, 0, 0, 10, 20]

    fell = get(f"/api/items/best/explain?since={before}")
    assert (fell["then"]["rank"], fell["now"]["rank"], fell["exact"], fell["own_change"]) == (1, 3, True, True)
    assert fell["alerts"] == [alert]
    assert fell["gained"] == {"ratings": 25, "mean": 1, "counts": [25, 0, 0, 0, 0]}
    assert [(each["item"], each["rank_then"], each["rank"]) for each in fell["passed_by"]["items"]] == [
        ("second", 2, 1),
        ("third", 3, 2),
    ]
    assert (
        json.loads(pundit("explain", "best", "--since", before, "--board", "shop:x", "--json"))["own_change"] is False
    )
    days = get("/api/items/best/history")["days"]
    assert [day["counts"] for day in days[:3]] == [[0, 0, 0, 0, 1], [0, 0, 0, 0, 1], [0, 0, 0, 1, 0]]
    assert days[30:] == [{"day": f"{datetime.fromtimestamp(start, UTC):%F}", "counts": [25, 0, 0, 0, 0]}]

    bombed = datetime.now(UTC).isoformat()
    pundit(*shlex.split(alert["exclude"])[1:])
    assert service.settle().counts()["best"] == [0, 0, 0, 10, 20]
    said = pundit("explain", "second", "--since", bombed)
    assert "second fell from rank 1 to 2 on all." in said
    assert "It fell with no change of its own" in said
    assert "It was passed by best." in said
    said = pundit("explain", "best", "--since", before)
    assert f"An alert covers 25 ratings with a mean of 1.00, from {alert['from']} to {alert['to']}. They are ex" in said
    assert "no change of its own" not in pundit("explain", "best", "--since", bombed)
    assert "pundit exclude" not in pundit("alerts")
    assert len(service.records(topic)) == 1

    for path, status in {"typo/history": 404, "typo/explain": 404, "best/explain?since=soon": 400}.items():
        with pytest.raises(HTTPError) as refusal:
            urlopen(f"{service.url}/api/items/{path}")
        assert refusal.value.code == status
