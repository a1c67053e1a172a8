from stream_app.ingest.decoding import Copy
from stream_app.ingest.fetched import BATCH_BYTES, Fetched, Partition


def spans(start, end, parcels, size, value=b"{}"):
    records = [[Copy(offset, 0, None, value, []) for offset in parcel] for parcel in parcels]
    return [
        (s.start, s.end, [r.offset for r in s.records])
        for s in Fetched(Partition("t", 0), start, end, records).spans(size)
    ]


def test_spans_cover_the_fetch_across_gaps_and_skip_what_came_before_it():
    assert spans(2, 12, [[0, 1, 2, 3], [7, 9]], 3) == [(2, 8, [2, 3, 7]), (8, 12, [9])]


def test_a_fetch_of_only_transaction_markers_still_moves_the_offset():
    assert spans(5, 7, [], 3) == [(5, 7, [])]


def test_large_records_make_short_spans():
    assert spans(0, 3, [[0], [1], [2]], 100, bytes(BATCH_BYTES // 2 + 1)) == [(0, 2, [0, 1]), (2, 3, [2])]
