"""Passwords in files, and settings of Redis that cannot work together."""

import re
from pathlib import Path

import pytest
import trustme

from stream_app.embedded.processes import free_port
from stream_app.errors import BadInput, Outage
from stream_app.settings import Redis, Settings, load_settings
from stream_app.store.connection import Connection
from tests.harness.replication import ask, redis_in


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


def test_a_cluster_over_tls_with_the_rights_that_the_docs_list(tmp_path, file):
    authority = trustme.CA()
    ca_file = tmp_path / "ca.pem"
    key_file = tmp_path / "key.pem"
    authority.cert_pem.write_to_path(ca_file)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(key_file)
    port = free_port()
    options = f"--cluster-enabled yes --cluster-port {free_port()} --tls-cluster yes --tls-port {port}".split()
    options += ["--tls-cert-file", key_file, "--tls-key-file", key_file, "--tls-ca-cert-file", ca_file]
    docs = (Path(__file__).parents[2] / "docs" / "redis.md").read_text()
    rights = re.search("ACL SETUSER pundit (.*)", docs)[1].split()
    file.write_text("PASSWORD")
    with redis_in(tmp_path, *options) as node:
        ask(node, "ACL", "SETUSER", "pundit", *rights)
        ask(node, "CLUSTER", "ADDSLOTSRANGE", 0, 16383)
        node.child.wait_until(lambda: "cluster_state:ok" in ask(node, "CLUSTER", "INFO"))
        ask(node, "SADD", "{pundit}:set", *range(3000))
        url = f"rediss://pundit@127.0.0.1:{port}/0?ssl_ca_certs={ca_file}&ssl_certfile={key_file}"
        redis = Connection(Settings(redis=Redis(url, cluster=True, password_file=str(file))))
        assert {int(member) for page in redis.scan_set("{pundit}:set") for member in page} == set(range(3000))
        file.write_text("hunter2")
        with pytest.raises(Outage, match="refused the login"):
            whoami(Connection(redis.settings))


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
