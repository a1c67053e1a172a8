import pytest

from stream_app.store import outbox
from stream_app.store.feed import Feed
from stream_app.store.publisher import Draft, Fenced, Publisher, hold_lease
from stream_app.store.status import RankerStatus
from stream_app.store.streams import FeedGap
from tests.harness.store import Store

STATUS = RankerStatus("worker", 0, "live", 0, 0)


@pytest.fixture
def store(redis_url):
    return Store(redis_url)


def lead(store, token):
    assert hold_lease(store.redis, token, 60, STATUS, take=True)
    return Publisher(store.redis, token)


def event(store, value):
    draft = Draft(store.redis)
    draft.events("changes", [(b"all", value)])
    return draft


def test_a_deposed_ranker_writes_nothing(store):
    old = lead(store, "old")
    assert not hold_lease(store.redis, "new", 60, STATUS, take=True)
    hold_lease(store.redis, "old", 0, STATUS, take=False)
    new = lead(store, "new")
    assert not hold_lease(store.redis, "old", 60, STATUS, take=False)
    with pytest.raises(Fenced):
        old.publish(event(store, b"stale"), 1)
    new.publish(event(store, b"fresh"), 2)
    assert [entry.events for entry in outbox.oldest_entries(store.redis)] == [[(b"all", b"fresh")]]


def test_a_ranker_notices_that_redis_lost_its_last_write(store):
    publisher = lead(store, "token")
    with store.redis() as client:
        publisher.publish(event(store, b"kept"), 1)
        before = client.dump(store.redis.control.ledger)
        publisher.publish(event(store, b"lost"), 2)
        client.restore(store.redis.control.ledger, 0, before, replace=True)
    with pytest.raises(Fenced):
        publisher.publish(Draft(store.redis), 3)


def test_dropping_delivered_events_twice_spares_newer_ones(store):
    publisher = lead(store, "token")
    publisher.publish(event(store, b"first"), 1)
    delivered = outbox.oldest_entries(store.redis)
    publisher.publish(event(store, b"second"), 2)
    for _ in range(2):
        outbox.drop_entries(store.redis, delivered)
    assert [entry.events for entry in outbox.oldest_entries(store.redis)] == [[(b"all", b"second")]]
    assert store.reader.status().outbox == 1


def test_the_feed_gives_each_change_once(store):
    feed = Feed(store.apply({"item": "early", "rating": 1}).redis)
    store.apply({"item": "A", "rating": 5}).apply({"action": "hide", "item": "A"})
    first, second = feed.updates(0)
    assert (first.boards[0].counts, second.hidden, list(feed.updates(0))) == (["A", "[0,0,0,0,1]"], [("A", True)], [])


def test_the_feed_reads_the_shards_when_a_worker_rings_and_else_once_a_second(store, monkeypatch):
    feed = Feed(store.redis)
    assert list(feed.updates(0)) == []
    store.apply({"item": "A", "rating": 5})
    assert len(list(feed.updates(0.1))) == 1
    monkeypatch.setattr("stream_app.ingest.batch_writer.ring_ranker", lambda _: None)  # as if it died first
    store.apply({"item": "B", "rating": 5})
    assert [len(list(feed.updates(now))) for now in (0.2, 1.2)] == [0, 1]


@pytest.mark.parametrize("keep", [0, 1])
def test_the_feed_reports_a_gap(store, keep):
    feed = Feed(store.redis)
    store.apply({"item": "A", "rating": 5}).apply({"item": "B", "rating": 5})
    with store.redis() as client:
        client.xtrim(store.redis.shards[0].stream("feed")[0], maxlen=keep, approximate=False)
    with pytest.raises(FeedGap):
        list(feed.updates(0))
