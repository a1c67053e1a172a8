"""Quix Streams: raw bytes into a batching sink."""

from quixstreams import Application
from quixstreams.sinks import BatchingSink

from benchmarks.peers.sink import BATCH_RECORDS, TOPIC, settings, write


class RedisSink(BatchingSink):
    def write(self, batch):
        for chunk in batch.iter_chunks(BATCH_RECORDS):
            write(batch.partition, list(chunk))


app = Application(
    broker_address=settings.kafka.brokers,
    consumer_group=settings.group_id,
    auto_offset_reset="earliest",
    commit_interval=0.5,  # it writes only when it commits
    consumer_extra_config={"fetch.queue.backoff.ms": 10},
    loglevel="WARNING",
)
app.dataframe(app.topic(TOPIC, value_deserializer="bytes")).sink(RedisSink())
app.run()
