"""Clients that open too many connections, keep them too long or send nonsense."""

import logging
import resource
import select
import socket
import sys
from contextlib import suppress

import msgspec
import pytest

from stream_app.embedded.processes import Child, free_port, listening
from stream_app.settings import Http, environment_for
from stream_app.web import connections, feed
from stream_app.web.quiet_log import Quiet

FILES = 256
HEALTH = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
EVENTS = b"GET /api/events HTTP/1.1\r\nHost: localhost\r\n\r\n"


def connect(site, sent=b""):
    client = site.stack.enter_context(socket.create_connection(("127.0.0.1", site.port), timeout=15))
    client.sendall(sent)
    return client


def read_to_the_end(client):
    """Fails with a timeout if the server keeps the connection."""
    received = b""
    with suppress(ConnectionResetError):
        while chunk := client.recv(2**16):
            received += chunk
    return received


def test_a_process_with_few_files_outlasts_many_connections(site, tmp_path):
    site.port = free_port()
    settings = msgspec.structs.replace(site.settings, http=Http(port=site.port))
    server = Child(
        [sys.executable, "-m", "stream_app", "dashboard"],
        tmp_path / "dashboard.log",
        env=environment_for(settings),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (FILES, FILES)),
    )
    site.stack.callback(server.kill)
    server.wait_until(lambda: listening(site.port))
    streams = [connect(site, EVENTS) for _ in range(FILES // 2)]
    assert {stream.recv(12) for stream in streams} == {b"HTTP/1.1 200"}
    site.get("/api/events", 429)

    for sent in b"", HEALTH[:20], HEALTH:  # silent, halfway through a request, and idle after one
        for _ in range(FILES // 2):
            connect(site, sent)
        assert site.get("/healthz")["ok"]
        assert site.get("/readyz")["ok"]

    site.publish(["a"])
    for stream in streams:
        received = b""
        while b"ranking_changed" not in received:
            chunk = stream.recv(2**16)
            assert chunk, "a stream was dropped"
            received += chunk
    assert server.stop() == 0
    _started, full = server.log.read_text().splitlines()
    assert "153 HTTP connections are open" in full


def test_a_first_request_must_come_whole_and_in_time(site, monkeypatch):
    monkeypatch.setattr(connections, "FIRST_REQUEST_SECONDS", 0.5)
    site.serve()
    prompt = connect(site, HEALTH)
    silent = connect(site)
    slow = connect(site, HEALTH[:-2])
    for _ in range(100):
        if select.select([slow], [], [], 0.1)[0]:
            break
        slow.sendall(b"More: headers\r\n")
    else:
        pytest.fail("a client that kept sending headers was never dropped")
    assert read_to_the_end(silent) == read_to_the_end(slow) == b""
    prompt.sendall(HEALTH.replace(b"Host", b"Connection: close\r\nHost"))
    assert read_to_the_end(prompt).count(b"200 OK") == 2


def test_idle_connections_are_dropped_but_a_quiet_stream_is_not(site, monkeypatch):
    monkeypatch.setattr(connections, "IDLE_SECONDS", 0.3)
    site.serve()
    stream = site.open("/api/events")
    unfinished_body = HEALTH.replace(b"Host", b"Content-Length: 9\r\nHost")
    for sent in HEALTH, HEALTH + HEALTH[:20], unfinished_body:
        assert read_to_the_end(connect(site, sent)).count(b"200 OK") == 1
    site.publish(["a"])
    assert b"event: ranking_changed\n" in iter(stream.readline, b"")


def test_a_client_that_takes_no_answers_is_dropped(site, monkeypatch):
    monkeypatch.setattr(connections, "IDLE_SECONDS", 0.3)
    site.publish([f"{number:0500}" for number in range(1000)])
    site.serve()
    stalled = connect(site, b"GET /api/boards/all?limit=1000 HTTP/1.1\r\nHost: localhost\r\n\r\n" * 30)

    def dropped():
        with suppress(ConnectionError):
            stalled.send(b"\r\n")
            return False
        return True

    site.until(dropped)


def test_a_stream_ends_cleanly_when_its_time_is_up(site, monkeypatch):
    monkeypatch.setattr(feed, "STREAM_SECONDS", 0.3)
    monkeypatch.setattr(feed, "KEEPALIVE_SECONDS", 0.1)
    site.serve()
    assert site.open("/api/events").read().startswith(b"retry: ")


def test_malformed_requests_are_answered_and_not_logged(site, caplog):
    site.serve()
    for header in b"Authorization: Bearer s3cret\0", b"Long: " + b"x" * 9000, b"Content-Length: many":
        assert b" 400 " in read_to_the_end(connect(site, HEALTH.replace(b"Host", header + b"\r\nHost")))
    assert not caplog.records


def test_each_kind_of_message_is_logged_once_a_minute():
    quiet = Quiet()
    sent = [(0, "full"), (1, "full"), (2, "bug"), (59, "full"), (60, "full"), (61, "bug")]
    passed = [(at, text) for at, text in sent if quiet.filter(logging.makeLogRecord({"created": at, "msg": text}))]
    assert passed == [(0, "full"), (2, "bug"), (60, "full")]
