"""`rank`, `send`, `check`, `hide`, `show` and `erase-user`, as a user runs them."""

import gzip
import json
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner
from confluent_kafka import Consumer, TopicPartition

from stream_app.cli.main import app
from stream_app.errors import BadInput

RATINGS = """userId,movieId,rating,timestamp,genre,date
u1,007,5,100,x,1999-01-01
u1,007,2,50,y,1999-01-01
u2,007,4,1700000000,x,
u2,9001.0,1,,y,2001-01-01
"""
SOURCE = {"boards": ["all", "genre:{genre}", "made:{date:%Y}"]}
EXPORTS = Path(__file__).with_name("exports")
CASES = json.loads((EXPORTS / "cases.json").read_text())
# For the cases that describe a message: what it must hold, and what it must not
MESSAGES = {
    "id_is_product.csv": (['--id ""', "no item has two", "most rows would give way"], []),
    "item_first.csv": (["column 1: B000, B001 (2 distinct)", "A0XK, A1XK, A2XK (8 distinct)"], ["user,item", "item,u"]),
    "index_col.csv": (["it has: Product, Title, Ratings, Review."], ["Mug"]),
    "half.csv": (["--scale 0.5:5:0.5 fits every rating"], ["--skip-bad"]),
    "compact_date.jsonl": (["20240131", "could be dates or Unix times"], []),
    "typed_names.csv": (["3 item ids differ only in letter case", "'Café'", "'café'", "'Cafe\\u0301'"], []),
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["files"][0])
def test_files_as_people_have_them(case, monkeypatch):
    monkeypatch.chdir(EXPORTS)
    arguments = ["rank", *case["files"], *shlex.split(case["options"]), "--min-ratings", "1", "--json"]
    result = CliRunner().invoke(app, arguments)
    assert isinstance(result.exception, BadInput) if "stops" in case else result.exit_code == 0
    if "counts" in case:
        assert {row["item"]: row["counts"] for row in json.loads(result.stdout)["top"]} == case["counts"]
    else:
        message = str(result.exception or result.stderr)
        held, absent = MESSAGES[case["files"][0]]
        assert [part for part in held + absent if part in message] == held


def test_rank_reads_standard_input(make_service, tmp_path):
    (tmp_path / "piped").write_bytes(gzip.compress(b"item,rating\nA,5\nB,3\nB,4\n"))
    with (tmp_path / "piped").open("rb") as piped:
        result = make_service().pundit("rank", "-", "-k", 1, "--min-ratings", 1, "--json", stdin=piped)
    assert [(row["item"], row["probability"]) for row in json.loads(result.stdout)["top"]] == [("A", 1), ("B", 0)]


def test_send_then_moderate(make_service, tmp_path):
    service = make_service(input=SOURCE, ranking={"min_ratings": 1}).start()
    (tmp_path / "ratings.csv").write_text(RATINGS)
    assert service.json("send", "ratings.csv", "--ts", "timestamp")["sent"] == 4
    service.settle()
    assert {record.key() for record in service.records(service.settings.kafka.ratings_topic)} == {b"007", b"9001.0"}
    assert service.counts() == {"007": [0, 0, 0, 1, 1], "9001.0": [1, 0, 0, 0, 0]}
    assert service.counts("made:1999") == {"007": [0, 0, 0, 0, 1]}
    ranked = service.json("rank", "ratings.csv", "--ts", "timestamp", "--board", "genre:x")
    assert ranked["top"] == service.snapshot("genre:x")["top"]

    for command, id, left in (
        ("hide", "007", ["9001.0"]),
        ("show", "007", ["007", "9001.0"]),
        ("erase-user", "u2", ["007"]),
    ):
        service.json(command, id)
        assert [row["item"] for row in service.settle().snapshot()["top"]] == left


def test_send_carries_review_ids(make_service, tmp_path):
    service = make_service().start()
    (tmp_path / "reviews.csv").write_text("id,item,user,rating\nr1,A,u1,1\nr2,A,guest,4\nr3,A,guest,5\n")
    (tmp_path / "deleted.csv").write_text("id,item,action\nr1,,retract\n")
    for name in ("reviews.csv", "deleted.csv"):
        service.json("send", name, "--review-id", "id")
    assert service.settle().counts() == {"A": [0, 0, 0, 1, 1]}


def test_a_bad_row_stops_send_before_anything_is_sent(make_service, tmp_path):
    service = make_service()
    (tmp_path / "ratings.csv").write_text("item,rating\nA,5\nB,0\n")
    result = service.pundit("send", "ratings.csv")
    assert (result.returncode, sum(service.ends().values())) == (2, 0)
    assert "line 3: the rating 0 is off the scale" in result.stderr
    result = service.pundit("send", "ratings.csv", "--skip-bad")
    assert (result.returncode, sum(service.ends().values())) == (0, 1)
    assert "Skipped line 3" in result.stderr


def test_our_events_stay_off_a_topic_that_is_not_ours(make_service):
    service = make_service(input={"format": "debezium"})
    result = service.pundit("hide", "A")
    assert (result.returncode, "kafka.commands_topic" in result.stderr) == (2, True)
    commands = f"{service.settings.namespace}-commands"
    assert service.configure(kafka={"commands_topic": commands}).json("hide", "A")["topic"] == commands
    assert (sum(service.ends(commands).values()), sum(service.ends().values())) == (1, 1)


def test_check_explains_a_topic_and_changes_nothing(make_service):
    service = make_service()
    service.send(*[{"asin": "old", "overall": 1}] * 5, {"asin": "A", "overall": 5, "reviewerID": "secret"}, "{")
    report = service.json("check", "--sample", 3)
    assert (report["read"], report["total"], report["rejected"]) == (3, 7, {"malformed": 1})
    assert report["fields"] == {"item": "asin", "rating": "overall", "user": "reviewerID"}
    assert report["outcomes"] == {"rated": 2, "rejected": 1}
    assert report["ratings"] == {"1": 1, "5": 1}
    assert report["rejects"][0]["place"] == "partition 0, offset 6"
    assert report["redis_bytes"] > 0
    text = service.pundit("check").stdout
    assert "item from asin" in text
    assert "secret" not in text

    consumer = Consumer(service.client | {"group.id": service.settings.group_id})
    assert consumer.committed([TopicPartition(service.settings.kafka.ratings_topic, 0)], 30)[0].offset < 0
    consumer.close()
    with service.reader.redis() as client:
        assert not client.keys(f"*{service.settings.namespace}*")


def test_check_explains_a_file_or_an_empty_topic(make_service, tmp_path):
    service = make_service(input=SOURCE)
    (tmp_path / "ratings.csv").write_text(RATINGS + "u3,A,9,,,\n")
    report = service.json("check", "ratings.csv", "--ts", "timestamp")
    assert (report["read"], report["rejected"], report["rejects"][0]["place"]) == (5, {"bad_rating": 1}, "line 6")
    assert report["boards"] == {"all": 4, "genre:x": 2, "genre:y": 2, "made:1999": 2, "made:2001": 1}
    assert service.json("check")["read"] == 0


@pytest.mark.parametrize("command", ["check", "calibrate", "plan"])
def test_an_optional_file_has_one_pair_of_brackets(command):
    assert CliRunner().invoke(app, [command, "--help"]).stdout.splitlines()[0].endswith(" [FILE]...")
