"""A parent's history has its variants' ratings, for a reader that knows only the URL and the namespace."""

from stream_app.trust.explaining import item_history
from tests.harness.ranker import SteppedRanker
from tests.harness.store import Store
from tests.ranking.test_views import SHOP, product, ratings, send_products


def test_a_parents_history_follows_its_variants(redis_url):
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
