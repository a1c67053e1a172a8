from stream_app.ingest.decoding import Copy
from stream_app.ingest.fetched import Fetched, Partition
from stream_app.kafka.record_batch import Run


class Parcel(list):
    def __init__(self, offsets):
        super().__init__(Copy(offset, 0, None, b"{}", []) for offset in offsets)
        self.next_offset = offsets[-1] + 1

    def runs(self):
        yield Run(self, 2 * len(self))


def fetched(start, end, *parcels):
    return Fetched(Partition("t", 0), start, end, list(map(Parcel, parcels)))


def covered(spans):
    return [(span.start, span.end, [record.offset for record in span.records]) for span in spans]


def test_spans_cover_the_fetch_across_gaps_and_skip_what_came_before_it():
    assert covered(fetched(2, 12, [0, 1, 2, 3], [7, 9]).spans(3)) == [(2, 8, [2, 3, 7]), (8, 12, [9])]


def test_a_fetch_of_only_transaction_markers_still_moves_the_offset():
    assert [covered(part.spans(3)) for part in fetched(5, 7).cut(10)] == [[(5, 7, [])]]


def test_a_fetch_is_cut_between_parcels():
    parts = fetched(1, 9, [0, 1], [2, 3], [4], [5, 6, 7]).cut(3)
    assert [covered(part.spans(10)) for part in parts] == [[(1, 4, [1, 2, 3])], [(4, 8, [4, 5, 6, 7])], [(8, 9, [])]]
