"""Opening record batches, whatever they hold."""

import random
import tracemalloc

import pytest
from aiokafka.record.legacy_records import LegacyRecordBatchBuilder

from stream_app.ingest.fetched import Fetched, Partition
from stream_app.kafka.fetch_response import Damaged, FetchResponse, committed_batches
from stream_app.kafka.record_batch import RecordBatch, split_batches
from stream_app.kafka.records import Unreadable
from tests.harness.batches import CODECS, batch, record, sized, varint


def opened(data):
    return [(r.offset, r.reason if isinstance(r, Unreadable) else r.value) for r in RecordBatch(data)]


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("count", [1, 3000])
def test_every_codec_at_any_size_and_around_a_record_that_is_too_large(codec, count):
    number, compress = CODECS[codec]
    values = [b"%d" % n * 300 for n in range(count)]
    body = b"".join(record(n, value) for n, value in enumerate(values))
    assert opened(batch(compress(body), count, number, base=7)) == list(enumerate(values, 7))
    body += record(count, bytes(3 * 2**20)) + record(count + 1, b"last")
    assert opened(batch(compress(body), count + 2, number)) == list(enumerate([*values, "too_large", b"last"]))


@pytest.mark.parametrize("codec", ["gzip", "lz4", "zstd"])
def test_a_large_batch_is_never_in_memory_whole(codec):
    number, compress = CODECS[codec]
    data = batch(compress(b"".join(record(n, bytes(500_000)) for n in range(100))), 100, number)
    tracemalloc.start()
    try:
        spans = Fetched(Partition("t", 0), 0, 100, [RecordBatch(data)]).spans(300)
        assert sum(len(span.records) for span in spans) == 100
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


def test_a_header_name_that_is_not_utf8_is_read():
    body = record(0, b"a") + record(1, b"b", [(b"x\xff", b"1"), (b"y", None)])
    assert [list(r.headers) for r in RecordBatch(batch(body, 2))] == [[], [("x\ufffd", b"1"), ("y", None)]]


def test_corruption_costs_no_more_than_it_hides():
    overlong_key = sized(b"\0" + varint(0) + varint(1) + varint(1000))
    assert opened(batch(record(0, b"a") + overlong_key + record(2, b"c"), 3)) == [
        (0, b"a"),
        (1, "malformed"),
        (2, b"c"),
    ]
    assert opened(batch(record(0, b"a") + record(1, b"b")[:-3], 3)) == [(0, b"a"), (2, "malformed")]
    assert opened(batch(record(0, b"a"), 3)) == [(0, b"a"), (2, "malformed")]
    for codec in range(1, 8):
        assert opened(batch(b"\xff\xff\xff\xff\x0f not compressed", 2, codec)) == [(1, "malformed")]


@pytest.mark.parametrize("codec", CODECS)
def test_no_changed_byte_makes_opening_raise(codec):
    number, compress = CODECS[codec]
    body = compress(b"".join(record(n, b"value", [(b"name", b"1")]) for n in range(5)))
    chance = random.Random(0)
    for _ in range(1000):
        changed = bytearray(body)
        for _ in range(chance.randint(1, 3)):
            changed[chance.randrange(len(body))] = chance.choice([0, 255, chance.randrange(256)])
        offsets = [offset for offset, _ in opened(batch(bytes(changed), 5, number))]
        assert 0 <= offsets[0] <= offsets[-1] < 5


def test_skipping_a_damaged_batch_trusts_the_next_batch_for_where_it_ends():
    first, damaged, last = (bytearray(batch(record(0, b"v"), 1, base=base)) for base in range(3))
    damaged[24] = 0x7F  # its last offset is now millions ahead
    response = FetchResponse("t:0", 0, bytes(first + damaged + last), [], 3)
    with pytest.raises(Damaged, match="--skip-batch t:0:1"):
        committed_batches(response, ["t:0:0"])
    found = committed_batches(response, ["t:0:0", "t:0:1"])
    assert ([r.offset for each in found.batches for r in each], found.end) == ([0, 2], 3)


def test_messages_of_the_old_format_are_still_read():
    builder = LegacyRecordBatchBuilder(magic=1, compression_type=0, batch_size=1000)
    for offset in (4, 5):
        builder.append(offset, 1000, None, b"old")
    data = bytes(builder.build())
    assert [(r.offset, r.value) for each in split_batches(data) for r in each] == [(4, b"old"), (5, b"old")]
    assert committed_batches(FetchResponse("t:0", 4, data, [], 6)).end == 6
