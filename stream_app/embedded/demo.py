"""The whole service on this machine: Redis, a broker and the production worker."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from msgspec.structs import asdict, replace

from stream_app.embedded.broker import embedded_broker
from stream_app.embedded.processes import Child, free_port
from stream_app.embedded.redis_server import RedisServer
from stream_app.embedded.worker import published_by_now, start_worker
from stream_app.kafka.reading import offset_ranges, open_consumer
from stream_app.kafka.sending import Sender
from stream_app.settings import Http, Kafka, Redis, Settings
from stream_app.store.reader import Reader

AHEAD_BYTES = 2 * 2**20  # of the worker; the embedded broker drops what lies more than 5 MiB back
RECORD_OVERHEAD = 80

type Record = tuple[bytes | None, bytes | None]  # a key and a value


class Demo:
    def __init__(self, settings: Settings, worker: Child) -> None:
        self.settings = settings
        self.reader = Reader(settings)
        self._worker = worker
        self._sender = Sender(settings.kafka)
        self._consumer = open_consumer(settings.kafka, "demo", allow_auto_create_topics=True)  # asks where topics end
        self._ahead = 0

    def send(self, records: Iterable[Record], topic: str | None = None, **extras: int) -> None:
        """To the ratings topic, unless another is named. `extras` are those of `Sender.send`."""
        for key, value in records:
            self._sender.send(topic or self.settings.kafka.ratings_topic, key, value, **extras)
            self._ahead += len(key or b"") + len(value or b"") + RECORD_OVERHEAD
            if self._ahead > AHEAD_BYTES:
                self._wait_for_worker()
        self._worker.require_alive()

    def settle(self) -> None:
        """Wait until the boards show all that was sent, by anyone."""
        self._wait_for_worker()
        self._worker.wait_until(published_by_now(self.reader), 600)

    def close(self) -> None:
        """While the broker still runs, since its clients would log that it has gone."""
        self._consumer.close()
        self._sender.producer.close()

    def _wait_for_worker(self) -> None:
        self._sender.flush()
        ends = {
            f"{topic}:{partition}": end
            for topic in self.settings.input_topics
            for partition, (_, end) in offset_ranges(self._consumer, topic).items()
        }

        def has_read_all() -> bool:
            offsets = self.reader.offsets()
            return all(offsets.get(partition, 0) >= end for partition, end in ends.items())

        self._worker.wait_until(has_read_all)
        self._ahead = 0


@contextmanager
def running_service(settings: Settings, *flags: str) -> Iterator[Demo]:
    """Whatever `settings` says of connections is left out, so it never touches a real server. Names are kept."""
    topics = {name: topic for name, topic in asdict(settings.kafka).items() if name.endswith("_topic")}
    with tempfile.TemporaryDirectory() as scratch, RedisServer(Path(scratch)) as redis, embedded_broker() as brokers:
        local = replace(
            settings,
            kafka=Kafka(brokers, create_topics=False, **topics),
            redis=Redis(redis.url),
            http=Http(port=free_port()),
        )
        worker = start_worker(local, Path(scratch, "worker.log"), *flags)
        try:
            with closing(Demo(local, worker)) as demo:
                demo.settle()
                yield demo
        finally:
            worker.kill()


def running_demo(settings: Settings) -> AbstractContextManager[Demo]:
    """Under the default names, so that commands reach it with no settings but its addresses."""
    return running_service(replace(settings, namespace=Settings().namespace, kafka=Kafka()))
