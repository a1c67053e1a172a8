"""The whole service on this machine: Redis, a broker and the production worker."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from stream_app.embedded.broker import embedded_broker
from stream_app.embedded.processes import Child, free_port
from stream_app.embedded.redis_server import RedisServer
from stream_app.embedded.worker import published_by_now, start_worker
from stream_app.kafka.sending import Sender
from stream_app.settings import Http, Kafka, Redis, Settings
from stream_app.store.reader import Reader

AHEAD_BYTES = 2 * 2**20  # of the worker; the embedded broker drops what lies more than 5 MiB back
RECORD_OVERHEAD = 80


class Demo:
    def __init__(self, settings: Settings, worker: Child) -> None:
        self.settings, self.reader, self._worker = settings, Reader(settings), worker
        self._sender = Sender(settings.kafka)
        self._sent = self._ahead = 0

    def send(self, records: Iterable[tuple[bytes | None, bytes]]) -> None:
        for key, value in records:
            self._sender.send(self.settings.kafka.ratings_topic, key, value)
            self._sent, self._ahead = self._sent + 1, self._ahead + len(key or b"") + len(value) + RECORD_OVERHEAD
            if self._ahead > AHEAD_BYTES:
                self._wait_for_worker()
        self._worker.require_alive()

    def settle(self) -> None:
        """Wait until the boards show all that was sent."""
        self._wait_for_worker()
        self._worker.wait_until(published_by_now(self.reader), 600)

    def _wait_for_worker(self) -> None:
        self._sender.flush()
        self._worker.wait_until(lambda: sum(self.reader.offsets().values()) >= self._sent)
        self._ahead = 0


@contextmanager
def running_demo(settings: Settings) -> Iterator[Demo]:
    """Whatever `settings` says of connections is left out, so a demo never touches a real server."""
    with tempfile.TemporaryDirectory() as scratch, RedisServer(Path(scratch)) as redis, embedded_broker() as brokers:
        local = replace(
            settings,
            namespace=Settings().namespace,
            kafka=Kafka(brokers, create_topics=False),
            redis=Redis(redis.url),
            http=Http(port=free_port()),
        )
        worker = start_worker(local, Path(scratch, "worker.log"))
        try:
            demo = Demo(local, worker)
            demo.settle()
            yield demo
        finally:
            worker.kill()
