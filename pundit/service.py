"""The real service on loopback, for a user's own tests."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import msgspec

from pundit.client import Client
from pundit.config import Config, tables_of
from pundit.errors import BadInput, as_python_errors
from pundit.own_core import find_own_core
from stream_app.embedded.demo import Demo, running_service
from stream_app.settings import settings_from
from stream_app.store.status import Status

type Part = Mapping[str, Any] | str | bytes | None  # a record's key or value
type Record = Mapping[str, Any] | str | bytes | tuple[Part, Part]


class Service:
    """A worker, with a Redis server and a broker of its own."""

    def __init__(self, running: Demo) -> None:
        settings = running.settings
        self.brokers = settings.kafka.brokers
        self.redis_url = settings.redis.url
        self.http_url = f"http://127.0.0.1:{settings.http.port}"
        self.client = Client(self.redis_url, settings.namespace)
        self._running = running

    def send(self, records: Iterable[Record], topic: str | None = None) -> None:
        """Write to the ratings topic, or to another that the worker reads. Records keep their order.

        A dict becomes JSON, and text and bytes go as they are. A pair is a key and a value.
        """
        if isinstance(records, Mapping | str | bytes):
            raise TypeError("send takes a list of records. For one, write send([record]).")
        topics = self._running.settings.input_topics
        if topic not in (None, *topics):
            raise BadInput(f"The worker does not read the topic {topic!r}. It reads {', '.join(map(repr, topics))}.")
        pairs = (record if isinstance(record, tuple) else (None, record) for record in records)
        self._running.send([(_encoded(key), _encoded(value)) for key, value in pairs], topic, partition=0)

    def settle(self) -> None:
        """Wait until the boards and the output topics show all that the input topics hold."""
        self._running.settle()

    def status(self) -> Status:
        """What `pundit status` shows, such as how many records were rejected for each reason."""
        return self._running.reader.status()


@contextmanager
def embedded(config: Config | None = None) -> Iterator[Service]:
    """Run the service for the length of a `with` block. `config` holds settings, or names a TOML file of them.

    Its addresses and logins are not used, except those of a schema registry.
    """
    with as_python_errors(lambda message: message.replace("--config", "config")):
        settings = settings_from(tables_of(config))
    find_own_core()  # or the worker would end with a traceback
    # A worker would hold back a test's only record if it is a bad one, to guard against wrong settings.
    with running_service(settings, "--accept-rejects") as running:
        yield Service(running)


def _encoded(part: Part) -> bytes | None:
    if part is None or isinstance(part, bytes):
        return part
    return part.encode() if isinstance(part, str) else msgspec.json.encode(part)
