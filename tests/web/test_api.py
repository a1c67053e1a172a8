import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from stream_app.store.layout import ensure_layout
from stream_app.store.publisher import Draft
from stream_app.store.reader import Reader
from stream_app.web import planner

ITEMS = [f"item{number:02}" for number in range(1, 24)]
ODD_NAMES = ["a/b", "<b>x</b>", "{x}", "a%2Fb", "100%", "a b+c", "é\n日本", "x/needs", "..", ".", "-", "?#&="]


def items_of(page):
    return [row["item"] for row in page["top"]]


def store_counts(site, counts, board="all"):
    ensure_layout(site.redis)
    with site.redis() as client:
        client.hset("{pundit:0}:counts:" + board, mapping={item: str(row) for item, row in counts.items()})


def test_pages_cover_the_board_once(site):
    version = site.publish(ITEMS)
    site.serve()
    pages = [site.get(f"/api/boards/all?offset={offset}&limit=5") for offset in range(0, 30, 5)]
    assert [item for page in pages for item in items_of(page)] == ITEMS
    assert {(page["version"], page["total"], page["required"]) for page in pages} == {(version, 23, 41)}


def test_a_version_can_be_paged_to_its_end_while_the_board_changes(site):
    old = site.publish(ITEMS)
    site.serve()
    first = site.get("/api/boards/all?limit=10")
    new = site.publish(ITEMS[::-1])
    site.until(lambda: site.get("/api/boards/all")["version"] == new)
    assert items_of(first) + items_of(site.get(f"/api/boards/all?offset=10&version={old}")) == ITEMS
    assert str(new) in site.get("/api/boards/all?version=5", 409)["error"]


def test_a_version_heard_of_elsewhere_can_be_read_at_once(site):
    site.publish(["old"])
    site.serve()
    site.get("/api/boards/all")
    assert items_of(site.get(f"/api/boards/all?version={site.publish(['new'])}")) == ["new"]


def test_around_gives_a_full_page_everywhere(site):
    site.publish(ITEMS)
    site.serve()
    for item, limit, expected in [
        ("item01", 5, ITEMS[:5]),
        ("item02", 5, ITEMS[:5]),
        ("item10", 5, ITEMS[7:12]),
        ("item10", 4, ITEMS[8:12]),
        ("item10", 1, ["item10"]),
        ("item22", 5, ITEMS[-5:]),
        ("item23", 5, ITEMS[-5:]),
        ("item23", 100, ITEMS),
    ]:
        page = site.get(f"/api/boards/all?around={item}&limit={limit}")
        assert (items_of(page), page["offset"]) == (expected, ITEMS.index(expected[0]))


def test_boards_and_rows_can_be_searched(site):
    for board in ["genre:Noir", "all", "genre:comedy"]:
        site.publish(ITEMS, board)
    site.serve()
    assert site.get("/api/boards") == {"total": 3, "boards": ["all", "genre:Noir", "genre:comedy"]}
    assert site.get("/api/boards?search=GENRE&offset=1") == {"total": 2, "boards": ["genre:comedy"]}
    assert [row["rank"] for row in site.get("/api/boards/all?search=EM2")["top"]] == [20, 21, 22, 23]


def test_any_name_reaches_its_board_and_item(site):
    for name in ODD_NAMES:
        site.publish([name], name)
        store_counts(site, {name: [0, 0, 0, 50, 0]}, name)
    site.serve()
    for name in ODD_NAMES:
        escaped = quote(name, safe="")
        assert items_of(site.get(f"/api/boards/{escaped}?around={escaped}")) == [name]
        assert site.get(f"/api/boards/{escaped}/needs")["board"] == name
        found = site.get(f"/api/boards/{escaped}/items/{escaped}")
        assert (found["board"], found["item"], found["row"]["rank"]) == (name, name, 1)
        assert site.get(f"/api/boards/-/items/-?board={escaped}&item={escaped}") == found


def test_needs_come_fewest_missing_first(site):
    site.publish([], missing={"far": 40, "near": 1, "middle": 20})
    site.serve()
    needs = site.get("/api/boards/all/needs?offset=1&limit=1")
    assert needs == {"board": "all", "required": 41, "total": 3, "needs": [{"item": "middle", "missing": 20}]}


def test_mistakes_get_a_status_and_a_reason(site):
    site.publish(ITEMS)
    site.serve()
    for path, status, word in [
        ("/api/boards/other", 404, "other"),
        ("/api/boards/%FF", 404, "no board"),
        ("/api/boards/other/needs", 404, "other"),
        ("/api/boards/other/plan?budget=5", 404, "other"),
        ("/api/boards/all/items/nothing", 404, "nothing"),
        ("/api/boards/all?around=nothing", 404, "nothing"),
        ("/api/boards/all?around=item01&offset=3", 400, "offset"),
        ("/api/boards/all?limit=1001", 400, "limit"),
        ("/api/boards/all?limit=0", 400, "limit"),
        ("/api/boards/all?limt=3", 400, "limt"),
        ("/api/boards/all?offset=-1", 400, "offset"),
        ("/api/boards/all/needs?offset=" + "9" * 30, 400, "offset"),
        ("/api/boards/all/items/" + "x" * 513, 400, "item"),
        ("/api/boards/all/plan", 400, "budget"),
        ("/api/boards/all/plan?budget=nan", 400, "budget"),
        ("/api/boards/all/plan?budget=5", 400, "no items"),
        ("/router", 404, "Not Found"),
        ("/table", 404, "Not Found"),
    ]:
        assert word in site.get(path, status)["error"], path
    assert site.open("/api/boards/all", "POST").status == 405


def test_many_readers_share_one_read_of_a_version(site):
    site.publish(ITEMS)
    site.serve()
    before = site.calls("mget")
    with ThreadPoolExecutor(10) as readers:
        list(readers.map(site.get, [f"/api/boards/all?offset={offset}" for offset in range(100)]))
    assert site.calls("mget") - before == 1


def test_a_plan_spends_its_budget_where_the_top_is_in_doubt(site):
    site.publish([])
    hopeless, sure = [900, 50, 0, 0, 0], [0, 0, 0, 0, 900]
    store_counts(site, {"hopeless": hopeless, "sure": sure, "a": [0, 0, 1, 2, 1], "b": [0, 0, 1, 1, 1]})
    site.serve()
    plan = site.get("/api/boards/all/plan?budget=30")
    assert {request["item"] for request in plan["requests"]} == {"a", "b"}
    assert sum(request["ask"] for request in plan["requests"]) == 30

    scans = site.calls("hscan")
    assert site.get("/api/boards/all/plan?budget=30") == plan
    assert site.calls("hscan") == scans
    version = site.publish([])
    site.until(lambda: site.get("/api/boards/all/plan?budget=30")["version"] == version)


def test_needs_by_priority_follow_requests_that_change_with_no_new_version(site, monkeypatch):
    monkeypatch.setattr(planner, "NEEDS_SECONDS", 0.1)
    version = site.publish([], missing={"a": 38, "closed": 1})
    store_counts(site, {"a": [0, 0, 1, 2, 1], "opened": [0, 0, 1, 1, 1], "closed": [0, 0, 41, 0, 0]})
    site.serve()

    def missing():
        return {need["item"]: need["missing"] for need in site.get("/api/boards/all/needs?sort=priority")["needs"]}

    assert missing() == {"a": 38, "closed": 1}
    draft = Draft(site.redis)
    draft.requests("all", {"a": 37, "opened": 38}, {}, ["closed"])
    site.publisher.publish(draft, version)
    site.until(lambda: missing() == {"a": 37, "opened": 38})


def test_plans_are_made_one_at_a_time(site, monkeypatch):
    site.publish([])
    store_counts(site, {str(item): [1, 2, 3, 4, item] for item in range(20)})
    busy, histograms = threading.Lock(), Reader.histograms

    def alone(reader, board):
        assert busy.acquire(blocking=False)
        threading.Event().wait(0.02)
        busy.release()
        return histograms(reader, board)

    monkeypatch.setattr(Reader, "histograms", alone)
    monkeypatch.setattr(planner, "REST", 0)
    site.serve()
    with ThreadPoolExecutor(5) as clients:
        plans = clients.map(site.get, [f"/api/boards/all/plan?budget={budget}" for budget in range(1, 6)])
    assert [plan["budget"] for plan in plans] == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(("budget", "status"), [(5, 200), (6, 429)])
def test_after_a_long_plan_the_last_one_stands_and_others_must_wait(site, monkeypatch, budget, status):
    monkeypatch.setattr(planner, "REST", 1e6)
    old = site.publish([])
    store_counts(site, {str(item): [1, 2, 3, 4, item] for item in range(20)})
    site.serve()
    site.get("/api/boards/all/plan?budget=5")
    new = site.publish([])
    site.until(lambda: site.get("/api/boards/all")["version"] == new)
    answer = site.get(f"/api/boards/all/plan?budget={budget}", status)
    assert answer["version"] == old if status == 200 else "try again" in answer["error"]
