import signal
import socket
import threading

import pytest

from stream_app.errors import PunditError
from stream_app.store.status import WorkerStatus
from stream_app.web.app import STATIC
from stream_app.web.routes import ROUTES


def test_a_taken_port_is_named(site):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(PunditError, match=f"127.0.0.1:{port}: Address already in use. Choose another"):
            site.serve(port=port)


def test_a_worker_is_ready_until_it_reports_a_problem(site):
    status = WorkerStatus("w1", 0, [], 0, 0, None)
    site.serve(lambda: status)
    assert site.get("/readyz")["ok"]
    status.problem = "Joining the group"
    assert site.get("/readyz", 503) == {"ok": False, "problem": "Joining the group"}
    assert site.get("/healthz")["ok"]


def test_without_redis_nothing_old_is_served_as_current(site):
    site.publish(["a"])
    site.serve()
    site.get("/api/boards/all")
    site.get("/readyz")
    site.server.child.kill()
    site.until(lambda: site.open("/readyz").status == 503)
    for path in ["/api/boards", "/api/boards/all", "/api/boards/all/items/a", "/api/status", "/api/events"]:
        assert "Cannot use Redis" in site.get(path, 503)["error"]
    assert site.get("/healthz")["ok"]
    assert "Pundit Stream" in site.get("/")

    site.server.start()
    site.until(lambda: site.open("/readyz").status == 200)
    site.get("/api/boards/all", 404)


def test_it_stops_with_a_stream_open_and_a_read_of_a_frozen_redis_under_way(site):
    site.serve()
    site.open("/api/events")
    site.server.child.process.send_signal(signal.SIGSTOP)

    def reads():
        return [thread for thread in threading.enumerate() if thread.name == "web-read" and thread.is_alive()]

    site.until(lambda: any(thread.join(0.2) or thread.is_alive() for thread in reads()))
    site.stack.close()
    assert reads(), "it waited for Redis to time out"
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", site.port))


def test_a_token_guards_all_data_but_not_the_probes_or_the_empty_page(site):
    site.publish(["a"])
    site.serve(token="s3cret")
    paths = [route.path.format(board="all", item="a") for route in ROUTES] + ["/openapi.json"]
    for wrong in ["", "Bearer", "Bearer s3cre", "Bearer s3crét", "Basic s3cret"]:
        assert [path for path in paths if site.open(path, Authorization=wrong).status != 401] == ["/healthz", "/readyz"]
    assert site.get("/api/boards", Authorization="Bearer s3cret", Host="pundit.example")["boards"] == ["all"]
    assert site.open("/").status == site.open("/static/main.js").status == 200


def test_on_loopback_it_answers_to_loopback_names_only(site):
    site.serve()
    for host in ["localhost:8000", "LOCALHOST", "127.0.0.1:1", "[::1]:6066", "pundit.localhost"]:
        site.get("/api/boards", Host=host)
    for host in ["pundit.example", "localhost.example:6066", "127.0.0.1.example"]:
        assert "http.token" in site.get("/api/boards", 403, Host=host)["error"]
    site.get("/healthz", Host="pundit.example")


def test_pages_may_load_nothing_from_elsewhere_and_only_assets_are_served(site):
    site.serve()
    assert site.open("/").headers["Content-Security-Policy"].startswith("default-src 'self';")
    assert site.open("/api/boards/x").headers["X-Content-Type-Options"] == "nosniff"
    assert {site.open(path).status for path in ["/static/", "/static/../app.py", "/static/none.js"]} <= {403, 404}
    for file in STATIC.rglob("*.*"):
        assert site.open(f"/static/{file.relative_to(STATIC)}").read() == file.read_bytes()
    assert site.open("/static/main.js").headers["Content-Type"].startswith("text/javascript")
