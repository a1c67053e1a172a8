"""The service as its users meet it: worker processes, topics read by a client of their own, and the command line."""

import json
import secrets
import subprocess
import sys
import time
from contextlib import chdir, closing

import msgspec
from click.testing import CliRunner
from confluent_kafka import Consumer, KafkaError, Producer, TopicPartition

from stream_app.cli.main import app
from stream_app.embedded.processes import free_port
from stream_app.embedded.worker import published_by_now, start_worker
from stream_app.errors import Outage
from stream_app.kafka.connection import client_log
from stream_app.kafka.reading import offset_ranges, partitions_of
from stream_app.kafka.topics import ensure_topics
from stream_app.settings import Kafka, Settings, environment_for
from stream_app.store.reader import Reader

TOPICS = ("ratings_topic", "changes_topic", "requests_topic", "dead_letter_topic")


def merged(base, changes):
    return base | {k: merged(base[k], v) if isinstance(v, dict) and k in base else v for k, v in changes.items()}


def as_bytes(value):
    if value is None or isinstance(value, bytes):
        return value
    return (value if isinstance(value, str) else json.dumps(value)).encode()


class Service:
    """One namespace with topics of its own."""

    show_logs = True  # which pytest prints if the test failed
    poll_seconds = 0.02

    def __init__(self, folder, brokers, redis_url, *, embedded=False, **tables):
        name = f"t{secrets.token_hex(4)}"
        topics = {topic: f"{name}-{topic.removesuffix('_topic')}" for topic in TOPICS}
        self.folder, self.workers, self.embedded = folder, [], embedded
        self._tables = {
            "namespace": name,
            "kafka": {"brokers": brokers, "create_topics": not embedded, "partitions": 4, **topics},
            "redis": {"url": redis_url},
            "http": {"port": free_port()},
        }
        self.configure(**tables)
        self.url = f"http://127.0.0.1:{self.settings.http.port}"
        # The tests' own clients always use the plain listener.
        self.client = {"bootstrap.servers": brokers, "logger": client_log}
        kafka = self.settings.kafka
        plain = Kafka(
            brokers,
            kafka.ratings_topic,
            commands_topic=kafka.commands_topic,
            create_topics=not embedded,
            partitions=kafka.partitions,
        )
        self.producer = Producer(self.client | {"enable.idempotence": True, "linger.ms": 2})
        self._consumer = Consumer(self.client | {"group.id": "tests"})
        ensure_topics(plain, self.settings.input_topics)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._consumer.close()
        for worker in self.workers:
            worker.kill()
            if self.show_logs:
                print(worker.log.read_text())

    def configure(self, **tables):
        """Change settings, for workers and commands started from now on."""
        self._tables = merged(self._tables, tables)
        self.settings = msgspec.convert(self._tables, Settings)
        self.reader = Reader(self.settings)
        return self

    def launch(self, *flags):
        """Start one more worker, without waiting for it."""
        log = self.folder / f"worker {self.settings.namespace}-{len(self.workers)}.log"
        self.workers.append(start_worker(self.settings, log, *flags))
        return self.workers[-1]

    def start(self, *flags):
        self.launch(*flags)
        return self.settle()

    def refusal(self, status=1):
        """What a worker says as it refuses to run."""
        worker = self.launch()
        assert worker.process.wait(60) == status
        return worker.log.read_text()

    def wipe(self):
        """Delete the namespace's keys, in one step."""
        with self.reader.redis() as client:
            client.delete(*client.keys(f"{{{self.settings.namespace}[:}}]*"))
        return self

    def stop(self):
        """SIGTERM to every worker. Returns their exit statuses."""
        return [worker.stop() for worker in self.running]

    @property
    def running(self):
        return [worker for worker in self.workers if worker.process.poll() is None]

    def send(self, *events, keys=None, partition=0, topic=None, **extras):
        """Send events in order. A dict becomes JSON, text and bytes go as they are, and None is a tombstone."""
        topic = topic or self.settings.kafka.ratings_topic
        for event, key in zip(events, keys or [None] * len(events), strict=True):
            self.producer.produce(topic, as_bytes(event), as_bytes(key), partition=partition, **extras)
        assert self.producer.flush(30) == 0
        return self

    def ends(self, *topics):
        topics = topics or self.settings.input_topics
        return {f"{t}:{p}": end for t in topics for p, (_, end) in offset_ranges(self._consumer, t).items()}

    def settle(self, seconds=60):
        """Wait until all that was sent is counted and ranked, and its events are delivered."""
        ends = self.wait_until(self.ends, seconds)  # a broker that has restarted fails the first lookup
        self.wait_until(lambda: ends.items() <= self.reader.offsets().items(), seconds)
        self.wait_until(published_by_now(self.reader), seconds)
        return self

    def wait_until(self, check, seconds=60):
        deadline = time.monotonic() + seconds
        while True:
            try:
                if result := check():
                    return result
            except Outage:
                pass
            assert self.running, "no worker is running"
            assert time.monotonic() < deadline, f"still waiting after {seconds} s"
            time.sleep(self.poll_seconds)

    def records(self, topic):
        """Everything on a topic, each partition in order."""
        options = {
            "group.id": "tests",
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "fetch.wait.max.ms": 10,
        }
        with closing(Consumer(self.client | options)) as consumer:
            unread, records = set(partitions_of(consumer, topic)), []
            consumer.assign([TopicPartition(topic, partition, -2) for partition in unread])
            deadline = time.monotonic() + 120
            while unread:
                assert time.monotonic() < deadline
                for message in consumer.consume(10_000, 0.02):
                    if not message.error():
                        records.append(message)
                    elif message.error().code() == KafkaError._PARTITION_EOF:
                        unread.discard(message.partition())
        return records

    def changes(self):
        return self._events(self.settings.kafka.changes_topic)

    def requests(self):
        return self._events(self.settings.kafka.requests_topic)

    def dead_letters(self):
        return self.records(self.settings.kafka.dead_letter_topic)

    def followed(self, board="all"):
        """What a consumer of the output topics believes: the list of items, and the set with an open request."""
        lists = [[row["item"] for row in event["top"]] for event in self.changes() if event["board"] == board]
        latest = {event["item"]: event["type"] for event in self.requests() if event["board"] == board}
        return lists[-1] if lists else [], {item for item, kind in latest.items() if kind == "item_needs_more_ratings"}

    def ids_and_versions_are_sound(self):
        """Whether a repeated id is always the same event, and each new event of a key has a higher version."""
        events, latest = {}, {}
        for topic in self.settings.kafka.changes_topic, self.settings.kafka.requests_topic:
            for record in self.records(topic):
                event, key = json.loads(record.value()), (topic, record.key())
                if event["id"] not in events and event["version"] <= latest.get(key, 0):
                    return False
                if events.setdefault(event["id"], event) != event:
                    return False
                latest[key] = max(event["version"], latest.get(key, 0))
        return bool(events)

    def counts(self, board="all"):
        """Read as an operator would, from the public keys."""
        with self.reader.redis() as client:
            keys = [f"{{{self.settings.namespace}:{s}}}:counts:{board}" for s in range(self.settings.redis.shards)]
            return {item.decode(): json.loads(text) for key in keys for item, text in client.hgetall(key).items()}

    def needs(self, board="all"):
        with self.reader.redis() as client:
            scores = client.zrange(f"{{{self.settings.namespace}}}:needs:{board}", 0, -1, withscores=True)
        return {item.decode(): missing for item, missing in scores}

    def snapshot(self, board="all"):
        with self.reader.redis() as client:
            return json.loads(client.get(f"{{{self.settings.namespace}}}:top:{board}") or "null")

    def pundit(self, *arguments, **options):
        """Run a command with this service's settings, as a process. `options` are those of `subprocess.run`."""
        command = [sys.executable, "-m", "stream_app", *map(str, arguments)]
        environment = environment_for(self.settings)
        return subprocess.run(
            command, env=environment, cwd=self.folder, capture_output=True, text=True, timeout=300, **options
        )

    def json(self, *arguments, **options):
        """The document that a command prints. With no `options` it runs in this process, so not on a thread."""
        words = [*map(str, arguments), "--json"]
        if options:
            result = self.pundit(*words, **options)
            assert result.returncode == 0, result.stderr
        else:
            with chdir(self.folder):
                result = CliRunner().invoke(app, words, env=environment_for(self.settings), catch_exceptions=False)
            assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    def _events(self, topic):
        return sorted(
            (json.loads(record.value()) for record in self.records(topic)), key=lambda event: event["version"]
        )
