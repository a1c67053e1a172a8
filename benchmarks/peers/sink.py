"""What the peers share with the worker: its decoding, its packing and its Lua script."""

import gc

from stream_app.inputs.decoder import Decoder
from stream_app.settings import load_settings
from stream_app.store.batch import Packer
from stream_app.store.connection import Connection
from stream_app.store.layout import ensure_layout
from stream_app.store.writer import Outcome, Writer

settings = load_settings()
TOPIC = settings.kafka.ratings_topic
decoder, packer, writer = Decoder(settings, TOPIC), Packer(settings), Writer(Connection(settings))
ensure_layout(writer.redis)
for number in range(settings.kafka.partitions):
    writer.place(f"{TOPIC}:{number}", [None], [0])
gc.freeze()
gc.set_threshold(50_000)  # as in the worker


def write(partition, records):
    """`records` have the attributes of `inputs.changes.Record`, and follow one another in the partition."""
    decoded = decoder.decode(records, partition)
    for call in packer.calls(TOPIC, partition, [records[0].offset], records[-1].offset + 1, decoded):
        assert writer.apply(call) is Outcome.APPLIED
