from stream_app.ingest.claims import judge
from stream_app.ingest.fetched import Partition
from stream_app.ingest.tombstones import Tombstones
from stream_app.settings import Settings


def test_a_worker_that_always_lags_is_caught_up_to_when_the_log_ended_where_it_now_is():
    claim = judge(Partition("ratings", 0), [100], range(1000), [(100, "0:100")], in_use=True, accept_loss=False)
    tombstones = Tombstones(Settings(), None, accept_loss=False)
    tombstones.begin(claim, stored=5, now=50)
    known = []
    for now, applied, end in [(51, 100, 200), (52, 150, 300), (53, 250, 400), (54, 400, 500), (55, 500, 500)]:
        claim.advance(applied)
        tombstones.note_end(claim, end, now)
        known.append(tombstones.caught_up_at(claim))
    assert known == [5, 5, 51, 53, 55]
