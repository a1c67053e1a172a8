"""`exclude`, `include` and `exclusions`, as a user runs them."""

import pytest

from stream_app.cli import exclusions, moderation
from stream_app.errors import BadInput
from stream_app.settings.load import environment_for
from stream_app.store.ratings.encoding import USER, digest

RATINGS = """item,user,rating,date,verified
A,u1,5,2024-03-01 09:59,yes
A,u2,1,2024-03-01 10:00,no
A,u3,1,2024-03-01 11:00,yes
B,u1,4,2024-03-01 10:30,no
"""
PERIOD = ["--from", "2024-03-01T11:00+01:00", "--to", "2024-03-02"]


def test_a_bomb_is_undone_and_the_undoing_too(make_service, tmp_path):
    service = make_service(input={"weight": {"field": "verified", "values": {"yes": 1, "no": 0.25}}}).start()
    (tmp_path / "ratings.csv").write_text(RATINGS)
    service.json("send", "ratings.csv")
    everything = {"A": [1.25, 0, 0, 0, 1], "B": [0, 0, 0, 0.25, 0]}
    assert service.settle().counts() == everything
    assert (service.reader.item("all", "B").ratings, service.reader.item("all", "B").mean) == (0, 4)

    said = service.pundit("exclude", "A", "typo", *PERIOD).stderr
    assert "the item typo has never been seen" in said
    assert "From 2024-03-01T10:00:00Z to 2024-03-02T00:00:00Z lie 2 of the ratings that count for A." in said
    assert service.settle().counts()["A"] == [0, 0, 0, 0, 1]
    assert service.json("exclude", "--user", "u1")["digests"] == {"u1": digest("u1", USER).hex()}
    assert service.settle().counts() == {}

    listed = service.json("exclusions")
    assert [user["digest"] for user in listed["users"]] == [digest("u1", USER).hex()]
    assert [each["item"] for each in listed["periods"]] == ["A", "typo"]
    first = listed["periods"][0]
    said = service.pundit("include", "A", "B", "--from", first["from"], "--to", first["to"]).stderr
    assert said.startswith("Note: B has no exclusion with exactly these times")
    service.send({"action": "include", "user": "u1"})
    assert service.settle().counts() == everything
    assert (service.reader.status().outcomes["excluded"], service.reader.status().outcomes["included"]) == (3, 3)


@pytest.fixture
def configure(make_service, monkeypatch):
    """For commands that run in this process."""

    def configure(**tables):
        service = make_service(**tables)
        for variable, value in environment_for(service.settings).items():
            monkeypatch.setenv(variable, value)
        return service

    return configure


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "Write pundit exclude ITEM"),
        ({"items": ["A"], "start": "2024-01-01"}, "Write pundit exclude ITEM"),
        ({"items": ["A"], "users": ["u"]}, "Write pundit exclude ITEM"),
        ({"users": ["u"], "end": "2024-01-01"}, "Write pundit exclude ITEM"),
        ({"users": ["Guest"]}, "input.nobody"),
        ({"items": ["A"], "start": "20240131", "end": "2025-01-01"}, "--from 20240131 is not a clear date"),
        ({"items": ["A"], "start": "01/02/2024", "end": "2025-01-01"}, "--from 01/02/2024 is not a clear date"),
        ({"items": ["A"], "start": "2024-01-01", "end": "2024-01-01"}, "is not before"),
    ],
)
def test_an_unclear_command_sends_nothing(configure, arguments, message):
    service = configure()
    with pytest.raises(BadInput, match=message):
        exclusions.exclude(**arguments)
    assert not any(service.ends().values())


def test_hide_says_that_an_item_is_unseen_and_works_without_redis(configure, capsys, tmp_path):
    configure()
    moderation.hide(["typo"])
    assert "the item typo has never been seen" in capsys.readouterr().err
    service = configure(redis={"url": f"unix://{tmp_path}/absent.sock"})
    moderation.hide(["A"])
    assert "the ids were not checked" in capsys.readouterr().err
    assert sum(service.ends().values()) == 1
