import socket
import tracemalloc

from stream_app.store.publisher import RECENT_CHANGES
from stream_app.web import feed

LARGE_BOARD = [f"{number:0500}" for number in range(300)]  # an event of about 190 kB


def next_event(stream):
    fields = {}
    while "data" not in fields:
        line = stream.readline().decode()
        assert line, "the stream ended"
        name, _, value = line.rstrip("\n").partition(": ")
        fields[name] = value
    return fields


def next_is(stream, version):
    return f'"id":"id{version}"' in next_event(stream)["data"]


def open_streams(site, count):
    return f'pundit_event_streams{{pundit_namespace="pundit"}} {count}.0' in site.get("/metrics")


def test_each_stream_gets_its_boards_changes_from_now_on(site):
    site.publish(["old"])
    site.serve()
    everything, noir = site.open("/api/events"), site.open("/api/events?board=noir")
    assert everything.headers["Content-Type"] == "text/event-stream"
    first, second = site.publish(["a\n\nevent: forged"]), site.publish(["b"], "noir")
    assert next_is(everything, first)
    assert next_is(everything, second)
    assert next_is(noir, second)


def test_a_stream_can_start_in_the_recent_past_or_where_it_left_off(site):
    versions = [site.publish(["a"], board) for board in ["all", "all", "noir", "all"]]
    site.serve()
    seen = next_event(site.open("/api/events?board=all&recent=2"))
    assert (seen["event"], f"id{versions[1]}" in seen["data"]) == ("ranking_changed", True)
    assert next_is(site.open("/api/events", Last_Event_ID=seen["id"]), versions[2])

    lost = site.open("/api/events", Last_Event_ID="1-1")
    assert next_event(lost)["event"] == "gap"
    assert next_is(lost, site.publish(["b"]))


def test_a_burst_that_redis_could_not_keep_is_marked_as_a_gap(site):
    site.serve()
    stream = site.open("/api/events?board=all")
    site.publish(["a"], times=RECENT_CHANGES + 5)
    assert next_event(stream)["event"] == "gap"


def test_a_stream_outlives_a_restart_of_redis(site):
    site.serve()
    stream = site.open("/api/events")
    assert next_is(stream, site.publish(["a"]))
    site.server.child.kill()
    site.until(lambda: site.open("/readyz").status == 503)
    site.server.start()
    assert next_is(stream, type(site)(site.server, site.stack).publish(["b"]))


def test_streams_are_limited_and_a_closed_one_frees_its_place(site, monkeypatch):
    monkeypatch.setattr(feed, "STREAMS", 1)
    site.serve()
    with socket.create_connection(("127.0.0.1", site.port)) as first:
        first.sendall(b"GET /api/events HTTP/1.0\r\n\r\n")
        site.until(lambda: open_streams(site, 1))
        site.get("/api/events", 429)
    site.until(lambda: open_streams(site, 0))
    assert site.open("/api/events").status == 200


def stall(site):
    stalled = site.stack.enter_context(socket.create_connection(("127.0.0.1", site.port)))
    stalled.sendall(b"GET /api/events HTTP/1.0\r\n\r\n")
    site.until(lambda: open_streams(site, 1))


def flood(site, stream):
    """Sends 30 MB, far past the system's socket buffers, and checks that `stream` gets all of it."""
    for _ in range(16):
        last = site.publish(LARGE_BOARD, times=10)
        assert all(next_is(stream, version) for version in range(last - 9, last + 1))


def test_a_stalled_reader_holds_no_memory_and_no_other_reader(site):
    site.serve()
    stall(site)
    tracemalloc.start()
    site.stack.callback(tracemalloc.stop)
    flood(site, site.open("/api/events"))
    assert open_streams(site, 2)
    assert tracemalloc.get_traced_memory()[0] < feed.RING_BYTES + 5e6


def test_a_stalled_reader_is_cut_off(site, monkeypatch):
    monkeypatch.setattr(feed, "STALL_SECONDS", 0.1)
    site.serve()
    stall(site)
    site.publish(LARGE_BOARD, times=40)
    site.until(lambda: open_streams(site, 0))
