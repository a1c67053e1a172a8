"""The read API of a worker that holds a million-item board, under ingest and with event streams open.

The reading commands and the Python client are timed on the same boards.
"""

import http.client
import json
import multiprocessing
import random
import re
import selectors
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import msgspec

import pundit
from benchmarks.timing import duration, race, report
from stream_app.embedded.demo import Demo, running_demo
from stream_app.embedded.processes import Child, free_port, listening
from stream_app.kafka.sending import Sender
from stream_app.settings import Settings, environment_for

ITEMS = {"small": 1000, "large": 1_000_000, "wide": 1000}
# The item of each board whose past is read, and its number of ratings
STUDIED = {"small": (999, 100), "large": (999_999, 100_000)}
MONTH_SECONDS = 30 * 86_400
RATE = 10_000  # ratings a second while pages are timed
STREAMS = 100
TIMED_SECONDS = 10
STALLED_SECONDS = 10  # twice this is less than the server waits before it cuts a reader off
IDLE_SECONDS = 60  # less than the server keeps an unused connection open
SETTINGS = {
    "input": {"boards": ["{shelf}"]},
    "ranking": {"min_ratings": 1},
    # Each change of this board is a large event, so that a stalled reader's socket fills at once.
    "boards": {"wide": {"n": 1000, "depth": 1000, "debounce": 0.01, "max_wait": 0.1}},
}
ENDPOINTS = ["", "?offset=450", "?around={item}", "?limit=500", "?search=99", "/items/{item}", "/needs"]
SPAWN = multiprocessing.get_context("spawn")


def rating(board: str, item: int, stars: int) -> tuple[bytes, bytes]:
    return b"%d" % item, msgspec.json.encode({"item": f"i{item}", "rating": stars, "shelf": board})


def month_of_ratings(board: str, item: int, count: int) -> Iterator[tuple[bytes, bytes]]:
    chance = random.Random(count)
    for user in range(count):
        event = {"item": f"i{item}", "user": user + 1, "rating": chance.randint(1, 5), "shelf": board}
        yield b"%d" % item, msgspec.json.encode(event | {"ts": int(time.time()) - chance.randrange(MONTH_SECONDS)})


def ingest(settings: Settings, boards: list[str], rate: int) -> None:
    """Rates items all over each board, and a few leaders so that its list keeps changing."""
    sender, chance, due = Sender(settings.kafka), random.Random(2), time.monotonic()
    while True:
        for board in boards:
            spread = [
                rating(board, chance.randrange(20, ITEMS[board]), chance.randint(1, 5))
                for _ in range(rate // 20 // len(boards))
            ]
            sender.send_all(settings.kafka.ratings_topic, [*spread, rating(board, chance.randrange(20), 5)])
        sender.flush()
        due += 0.05
        time.sleep(max(0, due - time.monotonic()))


def open_stream(port: int, board: str) -> socket.socket:
    stream = socket.create_connection(("127.0.0.1", port))
    stream.sendall(f"GET /api/events?board={board} HTTP/1.0\r\n\r\n".encode())
    return stream


def listen(port: int, boards: list[str], received) -> None:
    streams = selectors.DefaultSelector()
    for number, board in enumerate(boards):
        streams.register(open_stream(port, board), selectors.EVENT_READ, number)
    while True:
        for key, _ in streams.select():
            received[key.data] += len(key.fileobj.recv(2**20))


@contextmanager
def beside(work: Callable[..., None], *arguments: object) -> Iterator[None]:
    """In a process of its own, so that it does not share an interpreter with the timed client."""
    process = SPAWN.Process(target=work, args=arguments, daemon=True)
    process.start()
    try:
        yield
        assert process.is_alive()
    finally:
        process.kill()
        process.join()


class Client:
    def __init__(self, port: int) -> None:
        self.port = port
        self._connection = http.client.HTTPConnection("127.0.0.1", port)
        self._used_at = time.monotonic()

    def get(self, path: str) -> bytes:
        return self.request("GET", path)

    def request(self, method: str, path: str, sent: str | None = None) -> bytes:
        if time.monotonic() > self._used_at + IDLE_SECONDS:
            self._connection.close()  # the request opens another
        self._used_at = time.monotonic()
        self._connection.request(method, path, sent and sent.encode())
        response = self._connection.getresponse()
        body = response.read()
        assert response.status == 200, (path, body)
        return body

    def metric(self, name: str) -> float:
        return float(re.search(rf"^{name}\S* (.*)", self.get("/metrics").decode(), re.MULTILINE)[1])

    def wait_for_streams(self, count: int) -> None:
        while self.metric("pundit_event_streams") != count:
            time.sleep(0.1)


def time_endpoints(demo: Demo, client: Client) -> None:
    report("Endpoint, quiet", "1,000 items", "1,000,000 items", "Ratio")
    report(*["---"] * 4)
    middle = {board: demo.reader.snapshot(board).top[250].item for board in ("small", "large")}
    for endpoint in ENDPOINTS:
        reads = [partial(client.get, f"/api/boards/{b}{endpoint.format(item=item)}") for b, item in middle.items()]
        small, large = race(*reads, runs=200)
        report(f"`/api/boards/B{endpoint}`", duration(small), duration(large), f"{large / small:.2f}")
    page = json.loads(client.get("/api/boards/large?limit=500"))
    assert page["items"] == ITEMS["large"]
    assert page["top"] == json.loads(msgspec.json.encode(demo.reader.snapshot("large").top))


def time_other_reads(demo: Demo, client: Client) -> None:
    """A command is a whole process. A route is asked once, since the server keeps its answer."""
    python = pundit.Client(demo.settings.redis.url)

    def command(line: str) -> None:
        words = [sys.executable, "-m", "stream_app", *line.split()]
        subprocess.run(words, env=environment_for(demo.settings), stdout=subprocess.DEVNULL, check=True)

    def compare(name: str, read: Callable[[str, str], object], runs: int = 3) -> None:
        reads = [partial(read, board, f"i{item}") for board, (item, _) in STUDIED.items()]
        report(f"`{name}`", *map(duration, race(*reads, runs=runs)))

    client.get("/api/items/i0/explain")  # imports what it needs
    print()
    report("Read", *(f"{ITEMS[board]:,} items, one with {count:,} ratings" for board, (_, count) in STUDIED.items()))
    report(*["---"] * 3)
    compare("/api/items/I/history", lambda _, item: client.get(f"/api/items/{item}/history"), runs=1)
    compare("/api/items/I/explain", lambda b, item: client.get(f"/api/items/{item}/explain?board={b}"), runs=1)
    compare("pundit top", lambda board, _: command(f"top --board {board}"))
    compare("pundit item", lambda board, item: command(f"item {item} --board {board}"))
    compare("pundit explain", lambda board, item: command(f"explain {item} --board {board}"))
    compare("pundit alerts", lambda *_: command("alerts"))
    compare("pundit plan", lambda board, _: command(f"plan --board {board} --budget 1000"))
    compare("Client.top", lambda board, _: python.top(board))
    compare("Client.lookup, 200 ids", lambda board, _: python.lookup(board, [f"i{item}" for item in range(200)]))
    compare("Client.item", lambda _, item: python.item(item))


def time_plans(client: Client) -> None:
    client.get("/api/boards/small/plan?budget=1")  # imports the planner
    print()
    report("Plan for 1,000 ratings", "First", "Again")
    report(*["---"] * 3)
    for board in ("small", "large"):
        time.sleep(5)  # the planner rests between plans
        plan = partial(client.get, f"/api/boards/{board}/plan?budget=1000")
        report(f"{ITEMS[board]:,} items", duration(race(plan, runs=1)[0]), duration(race(plan, runs=50)[0]))
        assert sum(request["ask"] for request in json.loads(plan())["requests"]) == 1000


def time_under_load(demo: Demo, client: Client) -> None:
    paths = [
        "/healthz",
        "/api/boards/large",
        "/api/boards/large?offset=450",
        "/api/boards/large/needs",
        "/api/status",
        "/api/boards",
        "/metrics",
    ]
    seconds: dict[str, list[float]] = {path: [] for path in paths}
    received = SPAWN.Array("q", STREAMS, lock=False)
    with (
        beside(listen, client.port, ["large"] * STREAMS, received),
        beside(ingest, demo.settings, ["large"], RATE),
        open_stream(client.port, "large"),
    ):
        client.wait_for_streams(STREAMS + 1)
        time.sleep(3)
        records, started, heard = demo.reader.status().records, time.monotonic(), list(received)
        while time.monotonic() < started + TIMED_SECONDS:
            random.shuffle(paths)
            for path in paths:
                seconds[path] += race(partial(client.get, path), runs=1)
            time.sleep(0.01)
        rate = (demo.reader.status().records - records) / (time.monotonic() - started)
        assert all(now > before + 1000 for now, before in zip(received, heard, strict=True)), "a stream got no event"

    print()
    report(
        f"{rate:,.0f} ratings/s, {STREAMS} streams", "Median", "To /healthz", "Mean", "To /healthz", "99th percentile"
    )
    report(*["---"] * 6)
    figures = {path: (statistics.median(times), statistics.mean(times)) for path, times in seconds.items()}
    for path, times in seconds.items():
        pairs = zip(figures[path], figures["/healthz"], strict=True)
        cells = [cell for own, base in pairs for cell in (duration(own), f"{own / base:.2f}")]
        report(f"`{path}`", *cells, duration(statistics.quantiles(times, n=100)[-1]))


@contextmanager
def dashboard_alone(settings: Settings) -> Iterator[Client]:
    port = free_port()
    command = [sys.executable, "-m", "stream_app", "dashboard", "--port", str(port)]
    with tempfile.TemporaryDirectory() as scratch:
        child = Child(command, Path(scratch, "dashboard.log"), env=environment_for(settings), cwd=scratch)
        try:
            child.wait_until(lambda: listening(port))
            yield Client(port)
        finally:
            child.kill()


def weigh_stalled_reader(demo: Demo) -> None:
    """On `pundit dashboard`, whose memory does not also move with ingest."""
    received = SPAWN.Array("q", STREAMS, lock=False)
    boards = ["wide"] + ["small"] * (STREAMS - 1)
    with (
        dashboard_alone(demo.settings) as client,
        beside(listen, client.port, boards, received),
        beside(ingest, demo.settings, ["wide", "small"], 1000),
    ):
        client.wait_for_streams(STREAMS)
        while received[0] < 20e6:  # until the server's ring of events is full
            time.sleep(0.1)
        print()
        report(f"Beside {STREAMS} streams", "Events sent to one reader", "Memory before", "Memory after")
        report(*["---"] * 4)
        weigh("No stalled reader", client, received)
        with open_stream(client.port, "wide"):
            weigh("One that reads nothing", client, received)
            weigh("The same, for as long again", client, received)
            assert client.metric("pundit_event_streams") == STREAMS + 1


def weigh(case: str, client: Client, received) -> None:
    before, sent = client.metric("process_resident_memory_bytes"), received[0]
    time.sleep(STALLED_SECONDS)
    sizes = received[0] - sent, before, client.metric("process_resident_memory_bytes")
    report(case, *(f"{size / 1e6:.1f} MB" for size in sizes))


@contextmanager
def service_with(*boards: str) -> Iterator[Demo]:
    chance = random.Random(1)
    with running_demo(msgspec.convert(SETTINGS, Settings)) as demo:
        for board in boards:
            demo.send(rating(board, item, 5 if item < 20 else chance.randint(1, 5)) for item in range(ITEMS[board]))
        demo.settle()
        yield demo


def main() -> None:
    with service_with("small", "large") as demo:
        for board, (item, count) in STUDIED.items():
            demo.send(month_of_ratings(board, item, count))
        demo.settle()
        client = Client(demo.settings.http.port)
        time_endpoints(demo, client)
        time_plans(client)
        time_other_reads(demo, client)
        time_under_load(demo, client)
    with service_with("small", "wide") as demo:
        weigh_stalled_reader(demo)


if __name__ == "__main__":
    main()
