import json
from urllib.request import urlopen

import pytest
from msgspec.structs import replace

from stream_app.ranking.plan import Candidates, plan_of
from stream_app.settings import Http, Ranking
from stream_app.web.server import serve_in_thread

STARS = {"sure": [5] * 200, "close": [5, 4, 4, 3] * 5, "rival": [5, 5, 3, 3] * 5, "poor": [1, 2] * 100, "gone": [5, 3]}
EVENTS = [
    *({"item": item, "rating": rating} for item, ratings in STARS.items() for rating in ratings),
    {"item": "new", "action": "announce"},
    {"item": "gone", "action": "hide"},
]


def write(folder, events):
    (folder / "ratings.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
    return "ratings.jsonl"


def test_a_file_and_the_live_board_give_one_plan_aimed_at_the_doubt(make_service):
    service = make_service(ranking={"k": 2, "model": "confidence"}).start().send(*EVENTS).settle()
    plan = service.json("plan", "--budget", 60)
    assert plan == service.json("plan", write(service.folder, EVENTS), "--budget", 60)
    assert {request["item"] for request in plan["requests"]} == {"close", "rival", "new"}
    assert sum(request["ask"] for request in plan["requests"]) == 60

    published = {row["item"]: row["probability"] for row in service.snapshot()["top"]}
    planned = {request["item"]: request["probability"] for request in plan["requests"]}
    assert planned["close"] == pytest.approx(published["close"], abs=1e-6)
    assert service.json("plan", "--budget", 60, "-k", 1)["k"] == 1


def test_a_live_plan_goes_by_the_board_as_published_whatever_the_settings_here(make_service):
    service = make_service(ranking={"k": 2, "model": "confidence", "min_ratings": 100}).start().send(*EVENTS).settle()
    expected = service.json("plan", write(service.folder, EVENTS), "--budget", 60)
    service.configure(ranking={"k": 10, "model": "pundit", "min_ratings": None})
    assert service.json("plan", "--budget", 60) == expected
    with (
        serve_in_thread(replace(service.settings, http=Http(port=0))) as port,
        urlopen(f"http://127.0.0.1:{port}/api/boards/all/plan?budget=60") as response,
    ):
        served = json.load(response)["requests"]
    assert served == [{"item": request["item"], "ask": request["ask"]} for request in expected["requests"]]


def test_the_table_accounts_for_the_rows_it_leaves_out(make_service):
    service = make_service()
    file = write(service.folder, [{"item": f"i{number}\x1b", "rating": 4} for number in range(30)])
    text = service.pundit("plan", file, "--budget", 90, "-n", 4).stdout
    assert "90 more ratings over 30 items" in text
    assert "And 78 over 26 more items" in text
    assert "\x1b" not in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ratings.jsonl"], "--budget"),
        (["ratings.jsonl", "--budget", 0], "--budget"),
        (["ratings.jsonl", "--budget", 10**10], "1 to 1,000,000,000"),
        (["--budget", 5, "--item", "asin"], "need a FILE"),
    ],
)
def test_mistakes_are_named(make_service, arguments, message):
    service = make_service()
    write(service.folder, EVENTS)
    result = service.pundit("plan", *arguments)
    assert (result.returncode, message in result.stderr, "Traceback" in result.stderr) == (2, True, False)


def test_the_order_of_the_items_changes_nothing():
    counts = dict.fromkeys("dcba", (0, 0, 1, 1, 1))
    plan = plan_of([Candidates.of("all", Ranking(k=1), counts)], 6)
    assert [(request.item, request.ask) for request in plan.requests] == [("a", 2), ("b", 2), ("c", 1), ("d", 1)]


def test_a_rating_that_helps_two_boards_is_worth_more_and_a_board_with_no_contest_gets_none():
    alike = (0, 0, 3, 3, 3)
    boards = [
        Candidates.of("a", Ranking(k=1), dict.fromkeys(["both", "only a"], alike)),
        Candidates.of("b", Ranking(k=1), dict.fromkeys(["both", "only b"], alike)),
        Candidates.of("c", Ranking(k=2), {"alone": (0, 0, 0, 0, 1)}),
    ]
    plan = plan_of(boards, 300)
    asks = {request.item: request.ask for request in plan.requests}
    assert (len(plan.requests), sum(asks.values()), plan.k) == (3, 300, None)
    # Worth falls as the evidence to the power 1.5, so twice the worth ends with 2^(2/3) times the evidence.
    evidence = boards[0].judged().evidence[0]
    assert (evidence + asks["both"]) / (evidence + asks["only a"]) == pytest.approx(2 ** (2 / 3), rel=0.02)
    assert abs(asks["only a"] - asks["only b"]) <= 1


def test_one_budget_goes_over_all_boards_of_a_pattern_and_needs_agree_with_it(make_service):
    boards = ["all", "genre:{genre}", "genre:{second}"]
    service = make_service(ranking={"k": 1, "model": "score"}, input={"boards": boards})
    events = [event | {"genre": "a", "second": "b" if event["item"] == "close" else "a"} for event in EVENTS]
    events += [{"item": "other", "rating": rating, "genre": "b", "second": "b"} for rating in STARS["close"]]
    events += [{"item": "outside", "rating": 5}]
    service.send(*events).start()

    plan = service.json("plan", "--board", "genre:*", "--budget", 90)
    assert plan == service.json("plan", write(service.folder, events), "--board", "genre:*", "--budget", 90)
    asks = [{"item": request["item"], "ask": request["ask"]} for request in plan["requests"]]
    assert (plan["boards"], sum(ask["ask"] for ask in asks)) == (["genre:a", "genre:b"], 90)
    assert sorted(ask["item"] for ask in asks) == ["close", "other"]  # "sure" leaves no doubt in genre a
    with urlopen(f"{service.url}/api/boards/genre:*/plan?budget=90") as response:
        assert json.load(response)["requests"] == asks
    assert "on each of 2 boards" in service.pundit("plan", "--board", "genre:*", "--budget", 90).stdout
    for source in ([], ["ratings.jsonl"]):
        result = service.pundit("plan", *source, "--board", "brand:*", "--budget", 90)
        assert (result.returncode, "--board" in result.stderr) == (2, True)

    needs = service.json("needs", "--sort", "priority")
    priorities = [need["priority"] for need in needs["needs"]]
    assert {need["item"]: need["missing"] for need in needs["needs"]} == service.needs()
    assert priorities == sorted(priorities, reverse=True)
    assert needs["needs"][0]["item"] == service.json("plan", "--budget", 1)["requests"][0]["item"]
    with urlopen(f"{service.url}/api/boards/all/needs?sort=priority&offset=1") as response:
        assert json.load(response) == needs | {"needs": needs["needs"][1:]}
