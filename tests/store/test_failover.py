"""A `Connection` follows its address from one real server to another."""

import gc
import signal
import time
from contextlib import ExitStack

import pytest

from stream_app.embedded.processes import free_port
from stream_app.errors import Outage
from stream_app.settings import Redis, Settings
from stream_app.store import failover
from stream_app.store.connection import Connection
from tests.harness.cluster import one_shard_cluster
from tests.harness.proxy import Proxy
from tests.harness.replication import ask, follow, promote, redis_in, wait_in_step


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def old(stack, tmp_path):
    return stack.enter_context(redis_in(tmp_path))


@pytest.fixture
def new(stack, tmp_path):
    return stack.enter_context(redis_in(tmp_path))


@pytest.fixture
def proxy(stack, old):
    return stack.enter_context(Proxy(old.port))


@pytest.fixture
def frequent_checks(monkeypatch):
    monkeypatch.setattr(failover, "CHECK_SECONDS", 0.05)


@pytest.fixture
def no_checks(monkeypatch):
    monkeypatch.setattr(failover, "CHECK_SECONDS", 3600)


def connect(url, **settings):
    return Connection(Settings(redis=Redis(url, **settings)))


def call(redis, *command):
    """The reply, or the message of an outage."""
    try:
        with redis() as client:
            return client.execute_command(*command)
    except Outage as outage:
        return str(outage)


def until(condition):
    deadline = time.monotonic() + 15
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_one_refused_write_takes_a_writer_off_a_demoted_server(old, new, proxy, no_checks):
    redis = connect(proxy.url)
    assert call(redis, "SET", "key", "before") is True
    follow(old, new)
    proxy.target = new.port
    assert "read-only replica" in call(redis, "SET", "key", "after")
    assert call(redis, "SET", "key", "after") is True
    assert ask(new, "GET", "key") == "after"


@pytest.mark.parametrize("rights", ["+info", "-info"])
def test_a_reader_leaves_an_old_primary_that_still_answers(old, new, proxy, frequent_checks, rights):
    for server, value in (old, "old"), (new, "new"):
        ask(server, "SET", "key", value)
        ask(server, "ACL", "SETUSER", "default", rights)
    redis = connect(proxy.url)
    assert call(redis, "GET", "key") == b"old"
    proxy.target = new.port
    until(lambda: call(redis, "GET", "key") == b"new")


def test_after_a_quiet_spell_not_even_the_first_read_is_old(new, proxy):
    redis = connect(proxy.url)
    assert call(redis, "GET", "key") is None
    ask(new, "SET", "key", "new")
    proxy.target = new.port
    redis._failover.session().checked_at -= 60
    assert call(redis, "GET", "key") == b"new"


def test_a_replica_is_read_only_while_it_has_its_primary(old, new, frequent_checks):
    ask(new, "SET", "key", "value")
    follow(old, new)
    redis = connect(old.url)
    assert call(redis, "GET", "key") == b"value"
    new.child.kill()
    until(lambda: "lost its primary" in str(call(redis, "GET", "key")))
    assert "lost its primary" in call(connect(old.url), "GET", "key")
    promote(old)
    assert call(redis, "GET", "key") == b"value"


def test_open_sockets_are_kept_while_the_address_takes_no_new_ones(proxy, frequent_checks):
    redis = connect(proxy.url)
    socket_id = call(redis, "CLIENT ID")
    for _ in range(2):
        redis._failover.session().checked_at -= 60
        assert call(redis, "CLIENT ID") == socket_id
        proxy.target = free_port()


def test_a_scan_that_changes_servers_is_not_taken_for_whole(old, new, proxy, no_checks):
    ask(old, "SADD", "key", *(f"member {number}" for number in range(5000)))
    follow(new, old)
    promote(new)
    redis = connect(proxy.url)
    assert len({member for page in redis.scan_set("key") for member in page}) == 5000
    pages = redis.scan_set("key")
    next(pages)
    proxy.target = new.port
    proxy.cut()
    until(lambda: call(redis, "PING") is True)
    with pytest.raises(Outage, match="in the middle of a read"):
        list(pages)


def test_discarded_clients_leave_no_socket_open(old, new, proxy, stack):
    follow(old, new)
    redis = connect(proxy.url)
    gc.disable()  # a worker collects rarely
    stack.callback(gc.enable)
    for _ in range(20):
        assert "read-only replica" in call(redis, "SET", "key", "value")
    until(lambda: proxy.connections == 0)


def test_a_cluster_whose_nodes_were_all_replaced_is_found_at_the_given_address(stack, tmp_path, no_checks):
    (old,) = stack.enter_context(one_shard_cluster(tmp_path, replicas=0))
    (new,) = stack.enter_context(one_shard_cluster(tmp_path, replicas=0))
    proxy = stack.enter_context(Proxy(old.port))
    redis = connect(proxy.url, cluster=True)
    assert call(redis, "SET", "key", "before") is True
    proxy.target = new.port
    old.child.kill()
    until(lambda: call(redis, "SET", "key", "after") is True)
    assert ask(new, "GET", "key") == "after"


@pytest.mark.parametrize("fate", ["killed", "silent", "cut off"])
def test_a_cluster_outlives_the_node_that_was_given(stack, tmp_path, no_checks, fate):
    old, new = stack.enter_context(one_shard_cluster(tmp_path, replicas=1))
    redis = connect(f"{old.url}?socket_timeout=1", cluster=True)
    assert call(redis, "INCR", "key") == 1
    wait_in_step(new, old)
    if fate == "killed":
        old.child.kill()
    elif fate == "silent":
        old.child.process.send_signal(signal.SIGSTOP)
    else:  # it answers, but with CLUSTERDOWN and an old map of the slots
        ask(old, "CLUSTER", "FORGET", ask(new, "CLUSTER", "MYID"))
    ask(new, "CLUSTER", "FAILOVER", "TAKEOVER")
    if fate == "cut off":
        ask(old, "CLUSTER", "DELSLOTS", 0)
    until(lambda: call(redis, "SET", "other", "after") is True)
    assert [ask(new, "GET", key) for key in ("key", "other")] == ["1", "after"]


def test_a_single_server_is_not_taken_for_a_cluster(old):
    assert "Remove redis.cluster" in call(connect(old.url, cluster=True), "GET", "key")
