"""Timed runs of OnStreams.java, which keeps the same histograms in Kafka Streams, exactly once, and ranks nothing."""

import struct
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from confluent_kafka import Consumer, KafkaError, TopicPartition

from benchmarks.meters import Reading, Run
from benchmarks.ratings import Histograms
from benchmarks.rig import PATIENCE_SECONDS, Rig, Topic
from deploy.kafka.launcher import java
from stream_app.embedded.processes import Child
from stream_app.kafka.reading import offset_ranges, open_consumer, partitions_of
from stream_app.kafka.topics import ensure_topics
from stream_app.settings import Kafka

SOURCE = Path(__file__).with_name("OnStreams.java")
POM = Path(__file__).with_name("pom.xml")
STORES = "memory", "rocksdb"
# Huge pages save it CPU, as its in-memory store is a large tree. The heap is touched before the clock starts.
JVM = "-Xms6g", "-Xmx6g", "-XX:+UseParallelGC", "-XX:+UseTransparentHugePages", "-XX:+AlwaysPreTouch"
POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Tuning:
    store: str
    threads: int = 2
    commit_ms: int = 2000  # a longer interval costs less CPU, but the last commit comes later
    cache_votes: bool = False  # few ratings are edited, so the cache costs more than it saves

    def __str__(self) -> str:
        cache = ", votes cached" if self.cache_votes else ""
        return f"Kafka Streams: {self.store}, threads {self.threads}, commit {self.commit_ms} ms{cache}"


def time_streams(servers: Rig, topic: Topic, tuning: Tuning, keyed: bool) -> Run:
    """Time it from its first record to its last committed output, and check its histograms."""
    kafka = Kafka(servers.kafka.brokers)
    folder = Path(tempfile.mkdtemp(dir=servers.folder))
    output = f"histograms-{time.time_ns()}"
    ensure_topics(kafka, [output])
    arguments = [kafka.brokers, topic.name, output, folder, str(tuning.threads), str(tuning.commit_ms)]
    arguments.append("tuned" if keyed else "dsl")
    arguments += ["--in-memory"] * (tuning.store == "memory") + ["--cache-votes"] * tuning.cache_votes

    # In the group of the application, to read its offsets. It never joins.
    with closing(open_consumer(kafka, f"{output}-app", enable_partition_eof=True)) as consumer:
        inputs = [TopicPartition(topic.name, number) for number in partitions_of(consumer, topic.name)]

        def all_read() -> bool:
            time.sleep(POLL_SECONDS)
            return sum(max(partition.offset, 0) for partition in consumer.committed(inputs)) == topic.events

        streams = Child([*_compiled(folder), *arguments], folder / "Kafka Streams peer.log")
        try:
            streams.wait_until(lambda: "FIRST" in streams.log.read_text(), PATIENCE_SECONDS)
            start = Reading.take(streams, servers.kafka.child)
            streams.wait_until(all_read, PATIENCE_SECONDS)
            quiet_seconds = 3 + 2 * tuning.commit_ms / 1000
            end = _at_last_commit(consumer, output, quiet_seconds, lambda: Reading.take(streams, servers.kafka.child))
        finally:
            streams.kill()
        assert _histograms(consumer, output) == topic.truth, "wrong histograms"
    return Run.between(start, end, topic.events)


def _compiled(folder: Path) -> list[str]:
    """Compile the peer into `folder`, and return the command that runs it."""
    *_, jars = java(POM)  # its heap and collector suit a small broker, so only the class path is taken
    classpath = f"{jars}:{folder}"
    subprocess.run(["javac", "-cp", classpath, "-d", folder, SOURCE], check=True)
    return ["java", *JVM, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", classpath, "OnStreams"]


def _at_last_commit(consumer: Consumer, output: str, quiet_seconds: float, read: Callable[[], Reading]) -> Reading:
    """The meters when the output last grew. Repartitioned records are still on their way when the input is all read."""
    reading = read()
    committed = offset_ranges(consumer, output)
    while time.perf_counter() < reading.clock + quiet_seconds:
        time.sleep(POLL_SECONDS)
        if (latest := offset_ranges(consumer, output)) != committed:
            reading = read()
            committed = latest
    return reading


def _histograms(consumer: Consumer, output: str) -> Histograms:
    """Each item's last committed record."""
    unfinished = set(partitions_of(consumer, output))
    consumer.assign([TopicPartition(output, number, 0) for number in unfinished])
    latest = {}
    while unfinished:
        for message in consumer.consume(10_000, timeout=0.1):
            if error := message.error():
                assert error.code() == KafkaError._PARTITION_EOF, error
                unfinished.discard(message.partition())
            else:
                latest[message.key()] = message.value()
    return {item.decode(): list(struct.unpack(">5i", counts)) for item, counts in latest.items()}
