"""Bytewax: its Kafka source straight into a batch sink."""

from itertools import groupby
from operator import attrgetter

import bytewax.operators as op
import msgspec
from bytewax.connectors.kafka import KafkaSource
from bytewax.dataflow import Dataflow
from bytewax.outputs import DynamicSink, StatelessSinkPartition
from bytewax.run import cli_main

from benchmarks.peers.sink import BATCH_RECORDS, TOPIC, settings, write


class Record(msgspec.Struct, gc=False):
    offset: int
    timestamp: int
    value: bytes


def as_records(messages):
    return [Record(message.offset, message.timestamp[1], message.value) for message in messages]


class ToRedis(StatelessSinkPartition):
    def write_batch(self, messages):
        for partition, run in groupby(messages, attrgetter("partition")):
            write(partition, list(run), as_records)


class RedisSink(DynamicSink):
    def build(self, step_id, worker_index, worker_count):
        return ToRedis()


flow = Dataflow("ratings")
# By default librdkafka rests a second whenever its queue is full, which would starve a fast reader.
tuning = {"fetch.queue.backoff.ms": "10"}
source = KafkaSource([settings.kafka.brokers], [TOPIC], batch_size=BATCH_RECORDS, add_config=tuning)
op.output("redis", op.input("kafka", flow, source), RedisSink())
cli_main(flow)
