"""Several partitions' records, decoded in one pass."""

import msgspec
import pytest

from stream_app.ingest.decoding import RESENT, Copy, Decoding, Origin, PartitionRecords
from stream_app.ingest.fetched import Partition
from stream_app.settings import Settings

SETTINGS = msgspec.convert({"input": {"repeats": "blend"}}, Settings)
TOPIC = SETTINGS.kafka.ratings_topic
RATING = b'{"item": "kettle", "user": "u1", "rating": 4}'
RESENT_HEADERS = [(RESENT, str(Origin(TOPIC, 9, 70, 1000)).encode())]


def record(offset, value=RATING, headers=()):
    return Copy(offset, 1000, None, value, headers)


@pytest.mark.parametrize(("headers", "place"), [((), (5, 107, "\x005:7")), (RESENT_HEADERS, (9, 70, "\x009:70"))])
def test_each_record_keeps_its_own_partition_position_and_verdict(headers, place):
    bad = record(8, b"{")
    first, empty, last = Decoding(SETTINGS).decode(
        [
            PartitionRecords(Partition(TOPIC, 2), [record(7)]),
            PartitionRecords(Partition(TOPIC, 3), []),
            PartitionRecords(Partition(TOPIC, 5), [record(7, headers=headers), bad], base=100),
        ]
    )
    assert first.changes.select("partition", "position", "id").rows() == [(2, 7, "\x002:7")]
    assert last.changes.select("partition", "position", "id").rows() == [place, (5, 108, None)]
    assert (first.rejects, empty.rejects, empty.changes.height) == ([], [], 0)
    assert [(reject.record, reject.reason) for reject in last.rejects] == [(bad, "malformed")]
