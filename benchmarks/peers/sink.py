"""What the peers share with the worker: its decoding, its packing and its Lua script."""

import gc

from stream_app.inputs.decoder import Decoder
from stream_app.settings import load_settings
from stream_app.store.batch import Packing, batch_records, span_records
from stream_app.store.connection import Connection
from stream_app.store.keys import SLICES
from stream_app.store.layout import ensure_layout
from stream_app.store.writer import Outcome, Writer

settings = load_settings()
TOPIC = settings.kafka.ratings_topic
BATCH_RECORDS, SPAN_RECORDS = batch_records(settings), span_records(settings)
decoder, writer = Decoder(settings, TOPIC), Writer(Connection(settings))
ensure_layout(writer.redis)
for number in range(settings.kafka.partitions):
    writer.place(f"{TOPIC}:{number}", [None] * SLICES, [0] * SLICES)
gc.freeze()
gc.set_threshold(50_000)  # as in the worker


def write(partition, messages, as_records=list):
    """`messages` follow one another in the partition. `as_records` gives some the attributes of `Record`."""
    packing = Packing(settings, TOPIC, partition, [messages[0].offset] * SLICES, messages[-1].offset + 1)
    for first in range(0, len(messages), SPAN_RECORDS):
        span = as_records(messages[first : first + SPAN_RECORDS])
        packing.add(decoder.decode(span, partition), span[-1].offset + 1)
    for call in packing.calls():
        assert writer.apply(call) is Outcome.APPLIED
