"""Passwords in files, and settings of Redis that cannot work together."""

import pytest

from stream_app.errors import BadInput, Outage
from stream_app.settings import Redis, Settings, load_settings
from stream_app.store.connection import Connection
from tests.harness.replication import ask


def whoami(redis):
    with redis() as client:
        return client.acl_whoami()


@pytest.fixture
def file(tmp_path):
    return tmp_path / "password"


@pytest.fixture
def redis(own_redis, file):
    ask(own_redis, "ACL", "SETUSER", "app", "on", ">hunter2 é@/", "+@all", "~*")
    return Connection(Settings(redis=Redis(own_redis.url.replace("//", "//app@"), password_file=str(file))))


def test_a_new_password_is_read_for_the_next_connection(own_redis, redis, file):
    file.write_text("hunter2 é@/\n", encoding="utf-8")
    assert whoami(redis) == "app"
    ask(own_redis, "ACL", "SETUSER", "app", "resetpass", ">hunter3")
    ask(own_redis, "CLIENT", "KILL", "USER", "app")
    with pytest.raises(Outage, match=r"refused the login.*redis\.password_file") as refusal:
        whoami(redis)
    assert "hunter" not in str(refusal.value)
    file.write_text("hunter3")
    assert whoami(redis) == "app"


@pytest.mark.parametrize(("contents", "reason"), [(None, "No such file"), (b"\n", "empty"), (b"\xff", "UTF-8")])
def test_an_unusable_file_is_named_and_waited_out(redis, file, contents, reason):
    if contents:
        file.write_bytes(contents)
    with pytest.raises(Outage, match=rf"{reason}.*Check redis\.password_file"):
        whoami(redis)
    file.write_text("hunter2 é@/\r\n", encoding="utf-8")
    assert whoami(redis) == "app"


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"url": "redis://:hunter2@host", "password_file": "file"}, "not in both"),
        ({"url": "redis://host?password=hunter2", "password_file": "file"}, "not in both"),
        ({"url": "unix:///socket", "cluster": True}, "neither cluster nor sentinels"),
        ({"sentinel_password": "hunter2"}, "goes with sentinels"),
        ({"sentinels": "host"}, "the primary's name in place of host:port"),
        ({"url": "redis://name", "sentinels": "redis://:hunter2@host"}, "as host:port"),
        ({"url": "redis://name", "sentinels": "host:70000"}, "as host:port"),
        ({"url": "redis://name", "sentinels": ","}, "at least one"),
        ({"url": "redis://name", "sentinels": "host", "cluster": True}, "a cluster has no sentinels"),
        ({"url": "redis://name", "sentinels": "host", "sentinel_username": "app"}, "needs sentinel_password"),
    ],
)
def test_settings_that_contradict_each_other(table, message):
    with pytest.raises(BadInput, match=message) as refusal:
        load_settings(flags={"redis": table})
    assert "hunter2" not in str(refusal.value)


def test_sentinels_are_listed_like_brokers():
    settings = Redis("redis://app:secret@MyPrimary/2", sentinels="one, two:5000,[::1]:5001")
    assert settings.sentinel_addresses == [("one", 26379), ("two", 5000), ("::1", 5001)]
    assert settings.sentinel_service == "MyPrimary"
