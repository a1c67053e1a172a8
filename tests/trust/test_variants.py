"""A variant's ratings are its parent's: in its history, its alerts and its exclusion."""

import time

from stream_app.cli import exclusions
from stream_app.settings import environment_for
from stream_app.store.alerts import read_alerts
from stream_app.trust.alerts import titled
from stream_app.trust.explaining import board_to_explain, item_history
from tests.harness.ranker import SteppedRanker
from tests.harness.store import Store
from tests.ranking.test_views import DAY_MS, SHOP, product, ratings, send_products


def test_with_no_fixed_board_an_item_is_explained_on_one_that_has_it(redis_url):
    store = Store(redis_url, input={"boards": ["{shelf}"]}).apply(*ratings("A", 5, shelf="teas"))
    SteppedRanker(store).settle()
    assert board_to_explain(store.reader, "A") == "teas"


def test_a_parents_history_follows_its_variants_and_needs_no_settings(redis_url):
    store = Store(redis_url, **SHOP).apply(*ratings("A", 5), *ratings("red", 1), *ratings("blue", 2))
    reader = Store(redis_url, claim=False, namespace=store.settings.namespace).reader

    def counts():
        (day,) = item_history(reader, "A").days
        assert day.counts == reader.histograms("all")["A"]
        return day.counts

    send_products(store, [product("A"), product("red", of="A"), product("blue", of="A", sold=False)])
    ranker = SteppedRanker(store).settle()
    assert counts() == [1, 1, 0, 0, 1]

    send_products(store, [product("red")], first_place=3)
    ranker.settle()
    assert counts() == [0, 1, 0, 0, 1]

    send_products(store, [("blue", None)], first_place=4)
    ranker.restart(store).settle()
    assert counts() == [0, 0, 0, 0, 1]


def alerts_of(ranker):
    """Once there are any. The lookout goes by the real clock."""
    deadline = time.monotonic() + 30
    while not (alerts := read_alerts(ranker.settle().store.redis)):
        assert time.monotonic() < deadline
    return titled(ranker.store.reader, alerts)


def test_a_bomb_that_is_spread_over_variants_is_noticed_and_undone(redis_url, make_service, monkeypatch):
    now = int(time.time() * 1000)
    variants = [f"size {size}" for size in range(4)]
    bomb = [event for variant in variants for event in ratings(variant, *[1] * 5, ts=now)]

    def shop():
        store = Store(redis_url, redis={"shards": 2}, **SHOP)
        send_products(store, [product("A", name="Anvil"), *(product(variant, of="A") for variant in variants)])
        store.apply(*ratings("A", 5, 4, ts=now - 50 * DAY_MS))
        return store.apply(*(each | {"user": None} for each in ratings("size 0", *[5, 4] * 9, ts=now - 9 * DAY_MS)))

    monkeypatch.setattr("tests.harness.store.RECORD_TIME_MS", now)
    before_any_ranker = SteppedRanker(shop().apply(*bomb))
    store = shop()
    ranker = SteppedRanker(store).settle()
    store.apply(*bomb)
    for each in before_any_ranker, ranker:
        (alert,) = alerts_of(each)
        assert (alert.item, alert.title, alert.ratings, alert.usual_mean, alert.excluded) == (
            "A",
            "Anvil",
            20,
            4.5,
            False,
        )

    service = make_service(namespace=store.settings.namespace)
    for variable, value in environment_for(service.settings).items():
        monkeypatch.setenv(variable, value)
    for command, ones in (exclusions.exclude, 0), (exclusions.include, 20):
        command([alert.item], alert.start, alert.end)
        store.apply(*(record.value() for record in service.records(service.settings.kafka.ratings_topic)))
        assert alerts_of(ranker)[0].excluded == (ones == 0)
        assert store.reader.histograms("all") == {"A": [ones, 0, 0, 10, 10]}
