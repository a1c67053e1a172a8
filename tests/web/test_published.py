"""What a real worker publishes, as the schemas, the API, the commands and the examples see it."""

import json
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

import jsonschema
import pytest

from stream_app.embedded.processes import Child
from stream_app.settings import environment_for

ROOT = Path(__file__).parents[2]
ODD = "a/b\x1b[2J"


@pytest.fixture
def ranked(make_service):
    """Needs 2 ratings an item. "fair" is asked for, then has enough and leads; then ODD overtakes it."""
    service = make_service(ranking={"c": 2, "epsilon": 1, "k": 1}, boards={"all": {"model": "confidence"}}).start()
    service.send({"item": "fair", "rating": 3}).settle()
    service.send({"item": "fair", "rating": 3}, *[{"item": ODD, "rating": 5}] * 3, {"item": "new", "rating": 1})
    return service.settle()


def environment(service):
    """With the settings that the examples read spelled out, one a variable."""
    kafka = service.settings.kafka
    names = ("brokers", "ratings_topic", "changes_topic", "requests_topic")
    spelled_out = {f"PUNDIT_KAFKA__{name.upper()}": getattr(kafka, name) for name in names}
    return environment_for(service.settings) | spelled_out | {"PUNDIT_REDIS__URL": service.settings.redis.url}


@contextmanager
def running(service, *arguments):
    child = Child([sys.executable, *arguments], service.folder / "child.log", env=environment(service))
    try:
        yield child
    finally:
        child.kill()
        child.log.unlink()


def example(service, name, *arguments):
    command = [sys.executable, ROOT / "examples" / name, *arguments]
    return subprocess.run(command, env=environment(service), capture_output=True, text=True, check=True)


def fetch(url, body=None):
    with urlopen(url, body) as response:
        return json.load(response)


def test_real_output_follows_the_published_schemas(ranked):
    def document(name):
        return json.loads((ROOT / "docs" / name).read_text())

    events, asyncapi = ranked.changes() + ranked.requests(), document("asyncapi.json")
    assert {event["type"] for event in events} == asyncapi["components"]["messages"].keys() - {
        "unusual_ratings"
    }  # in tests/trust
    for event in events:
        payload = asyncapi["components"]["messages"][event["type"]]["payload"]
        for validator in (
            jsonschema.Draft202012Validator(document(f"schemas/{event['type']}.json")),
            jsonschema.Draft7Validator(payload | {"components": asyncapi["components"]}),
        ):
            validator.validate(event)
            assert not validator.is_valid(event | {"version": "1"})
    jsonschema.validate(ranked.snapshot(), document("schemas/snapshot.json"))

    openapi = fetch(f"{ranked.url}/openapi.json")
    for path, operations in openapi["paths"].items():
        ((method, operation),) = operations.items()
        if content := operation["responses"]["200"]["content"].get("application/json"):
            query = {"plan": "?budget=3", "search": "?text=fai"}.get(operation["operationId"], "")
            url = ranked.url + path.format(board="all", item="fair") + query
            body = b'{"items": ["fair", "absent"]}' if method == "post" else None
            jsonschema.validate(fetch(url, body), content["schema"] | {"components": openapi["components"]})


def test_the_dashboard_command_serves_what_a_stopped_worker_left(ranked):
    ranked.stop()
    with running(ranked, "-m", "stream_app", "dashboard", "--port", "0") as dashboard:
        dashboard.wait_until(lambda: "http://" in dashboard.log.read_text())
        url = re.search(r"http://\S+", dashboard.log.read_text())[0]
        assert ranked.snapshot().items() <= fetch(f"{url}api/boards/all").items()
        assert fetch(f"{url}api/status")["ranker"] is None
        assert dashboard.stop() == 0


def test_tail_prints_what_the_topics_hold_and_then_follows(ranked):
    published = {event["id"]: event for event in ranked.changes() + ranked.requests()}
    ranked.send(
        "not JSON", ranked.changes()[0] | {"namespace": "other", "id": "x"}, topic=ranked.settings.kafka.changes_topic
    )
    held = ranked.pundit("tail", "--no-follow", "--json")
    assert {event["id"]: event for event in map(json.loads, held.stdout.splitlines())} == published
    assert "Not an event" in held.stderr

    changes = ranked.pundit("tail", "--no-follow", "--changes").stdout
    assert r"all  ranking  a/b\x1b[2J new→1, fair 1→2" in changes
    assert "needs" not in changes
    assert ranked.pundit("tail", "--no-follow", "--board", "other").stdout == ""
    assert len(ranked.pundit("tail", "--from-start", "--limit", 2).stdout.splitlines()) == 2

    with running(ranked, "-m", "stream_app", "tail", "--requests") as tail:
        tail.wait_until(lambda: "Following" in tail.log.read_text())
        ranked.send({"item": "new", "rating": 1})
        tail.wait_until(lambda: "closed   new: enough" in tail.log.read_text())
        tail.process.send_signal(signal.SIGINT)
        assert tail.process.wait(10) == 0
        assert len(tail.log.read_text().splitlines()) == 2


def test_the_examples_send_read_and_drop_repeats(ranked):
    example(ranked, "producer.py", "late", "u1", "2")
    assert ranked.settle().counts()["late"] == [0, 1, 0, 0, 0]

    lines = example(ranked, "redis_reader.py").stdout.splitlines()
    assert lines[0].startswith(f"1. {ODD!r}: ")
    assert lines[-2:] == ["'late' needs 1 more", "'new' needs 1 more"]

    changes = ranked.changes()
    last = changes[-1] | {"version": changes[-1]["version"] + 1, "top": [{"item": "the end"}]}
    topic = ranked.settings.kafka.changes_topic
    ranked.send(*changes, last, topic=topic, partition=ranked.records(topic)[0].partition())
    with running(ranked, ROOT / "examples" / "consumer.py") as consumer:
        consumer.wait_until(lambda: "the end" in consumer.log.read_text())
        assert consumer.log.read_text().count("ranking_changed") == len(changes) + 1
