import pytest

from stream_app.errors import PunditError
from stream_app.ingest.claims import judge
from stream_app.ingest.fetched import Partition

P = Partition("ratings", 0)


@pytest.mark.parametrize(
    ("stored", "kept", "commits", "starts", "lost"),
    [
        pytest.param([None], range(0), [], [0], False, id="first start"),
        pytest.param([700, 650], range(900), [(600, "0:600")], [700, 650], False, id="a crash between shards"),
        pytest.param([None], range(900), [(800, "0:800")], [0], True, id="wiped"),
        pytest.param([None], range(500, 900), [(800, "500:800")], [500], True, id="wiped, and all it had is kept"),
        pytest.param([800, 300], range(900), [(800, "0:800")], [800, 300], True, id="one shard rolled back"),
        pytest.param([300], range(900), [(100, "0:800")], [300], True, id="rolled back during a replay"),
        pytest.param([300], range(900), [(400, "")], [300], True, id="a commit that a tool made"),
    ],
)
def test_where_reading_starts(stored, kept, commits, starts, lost):
    claim = judge(P, stored, kept, commits, in_use=True, accept_loss=False)
    assert (claim.starts, claim.fetched, claim.lost) == (starts, min(starts), lost)


@pytest.mark.parametrize(
    ("stored", "kept", "commits", "message"),
    [
        ([300], range(500, 900), [], "lacks offsets 300 to 499"),
        ([None], range(500, 900), [(800, "0:800")], "lacks offsets 0 to 499"),
        ([None], range(500, 900), [], "first 500 offsets of ratings:0 have expired.*pundit import"),
        ([800], range(20), [], "recreated"),
        ([None], range(20), [(800, "0:800")], "recreated"),
    ],
)
def test_a_hole_stops_the_worker_unless_accepted(stored, kept, commits, message):
    with pytest.raises(PunditError, match=f"{message}.*--accept-loss"):
        judge(P, stored, kept, commits, in_use=True, accept_loss=False)
    accepted = judge(P, stored, kept, commits, in_use=True, accept_loss=True)
    assert accepted.starts == [kept.start]
    assert judge(P, accepted.starts, kept, [accepted.commit], in_use=True, accept_loss=False).starts == [kept.start]


@pytest.mark.parametrize(
    ("stored", "kept", "commits"),
    [
        pytest.param([600], range(500, 900), [], id="an import"),
        pytest.param([300], range(500, 900), [(300, "0:300")], id="an accepted hole"),
        pytest.param([800], range(20), [(800, "0:800")], id="an accepted new topic"),
    ],
)
def test_a_wipe_is_a_hole_wherever_redis_held_more_than_kafka(stored, kept, commits):
    claim = judge(P, stored, kept, commits, in_use=True, accept_loss=True)
    with pytest.raises(PunditError, match="Kafka no longer holds them"):
        judge(P, [None], kept, [claim.commit], in_use=False, accept_loss=False)
