from stream_app.ingest.backlog import Backlog, spans_to_decode
from stream_app.ingest.claims import Claim
from stream_app.ingest.decoding import Copy
from stream_app.ingest.fetched import Fetched, Partition
from stream_app.kafka.record_batch import Run


class Batch(list):
    def __init__(self, offsets):
        super().__init__(Copy(offset, 0, None, b"{}", []) for offset in offsets)
        self.next_offset = offsets[-1] + 1
        self.size = 2 * len(self)

    def runs(self):
        yield Run(self, 2 * len(self))


def fetched(start, end, *batches):
    return Fetched(Partition("t", 0), start, end, list(map(Batch, batches)))


def covered(spans):
    return [(span.start, span.end, [record.offset for record in span.records]) for span in spans]


def test_spans_cover_the_fetch_across_gaps_and_skip_what_came_before_it():
    assert covered(fetched(2, 12, [0, 1, 2, 3], [7, 9]).spans(3)) == [(2, 8, [2, 3, 7]), (8, 12, [9])]


def test_a_fetch_of_only_transaction_markers_still_moves_the_offset():
    assert covered(fetched(5, 7).spans(3)) == [(5, 7, [])]


def claim(topic="t"):
    return Claim(Partition(topic, 0), [0], 0, 0, False, False, 0, 0)


def test_a_partitions_fetches_join_while_they_wait_and_those_of_a_void_claim_are_dropped():
    backlog, valid, void = Backlog(), claim(), claim()
    backlog.add(void, fetched(0, 1, [0]))
    backlog.add(valid, fetched(1, 3, [0, 1, 2]))
    backlog.add(valid, fetched(3, 6, [3, 4]))
    void.valid = False
    assert {each: covered(waiting.spans(9)) for each, waiting in backlog.take().items()} == {
        valid: [(1, 6, [1, 2, 3, 4])]
    }
    assert not backlog


def test_a_long_backlog_is_taken_a_partition_at_a_time_and_stops_fetching(monkeypatch):
    monkeypatch.setattr("stream_app.ingest.backlog.MOST_BYTES", 1000)
    backlog, claims = Backlog(), [claim(), claim(), claim()]
    for each in claims:
        assert not backlog.is_full
        backlog.add(each, fetched(0, 600_000, [0]))
    assert backlog.is_full
    assert [list(backlog.take()) for _ in claims] == [[each] for each in claims]


def test_a_backlog_is_light_until_its_partitions_have_many_records_or_large_ones(monkeypatch):
    backlog = Backlog()
    backlog.add(claim(), fetched(0, 600, [0]))
    assert backlog.is_light
    backlog.add(claim(), fetched(0, 600, [0]))
    assert not backlog.is_light
    backlog.take()
    monkeypatch.setattr("stream_app.ingest.backlog.LIGHT_BYTES", 100)
    backlog.add(claim(), fetched(0, 1, [0]))
    assert not backlog.is_light


def sizes_by_pass(*topics_and_records):
    batch = {claim(topic): fetched(0, records, range(records)) for topic, records in topics_and_records}
    return [[len(span.records) for _, span in spans] for spans in spans_to_decode(batch)]


def test_small_spans_are_decoded_together_but_never_across_topics(monkeypatch):
    monkeypatch.setattr("stream_app.ingest.backlog.SPAN_RECORDS", 10)
    assert sizes_by_pass(("a", 22), ("a", 3), ("b", 1), ("a", 6), ("a", 1)) == [[10], [10], [2, 3, 6], [1], [1]]


def test_a_few_large_records_fill_a_pass(monkeypatch):
    monkeypatch.setattr("stream_app.ingest.backlog.SPAN_BYTES", 7)
    assert sizes_by_pass(("a", 2), ("a", 2), ("a", 2)) == [[2, 2], [2]]
