"""What consumers and readers are told, and when they are told nothing."""

import json

import pytest

SMALL = {"k": 1, "n": 2, "c": 1, "epsilon": 0.5}  # two ratings are enough


def ratings(item, *stars):
    return [{"item": item, "user": f"u{n}", "rating": rating} for n, rating in enumerate(stars)]


def test_a_change_of_order_is_announced_and_nothing_else_is(make_service):
    service = make_service(ranking=SMALL).start()
    service.send(*ratings("A", 5, 5), *ratings("B", 5, 3), *ratings("C", 1, 1)).settle()
    announced, version = len(service.changes()), service.snapshot()["version"]

    service.send(*ratings("A", 5, 5)).settle()
    assert service.snapshot()["version"] == version
    service.send(*ratings("C", 2, 2)).settle()
    assert service.snapshot()["version"] > version
    assert len(service.changes()) == announced

    service.send({"item": "A", "user": "u0", "action": "retract"}).settle()
    (change,) = service.changes()[announced:]
    assert change["changes"] == [
        {"item": "B", "from": 2, "to": 1},
        {"item": "C", "from": None, "to": 2},
        {"item": "A", "from": 1, "to": None},
    ]
    assert (change["namespace"], change["version"]) == (service.settings.namespace, service.snapshot()["version"])
    assert {record.key() for record in service.records(service.settings.kafka.changes_topic)} == {b"all"}
    request = service.records(service.settings.kafka.requests_topic)[-1]
    assert json.loads(request.key()) == ["all", json.loads(request.value())["item"]]
    with service.reader.redis() as client:
        assert client.zrange(f"{{{service.settings.namespace}}}:rank:all", 0, -1, withscores=True) == [
            (b"B", 1),
            (b"C", 2),
        ]
        assert client.smembers(f"{{{service.settings.namespace}}}:boards") == {b"all"}


def test_a_backlog_is_published_once_and_a_restart_announces_only_new_settings(make_service):
    service = make_service(ranking=SMALL | {"debounce": 0})
    for round in range(30):  # each would lead for a while
        service.send(*ratings(f"i{round}", *[5] * (round + 2), *[1] * 200), partition=round % 4)
    service.send(*ratings("short", 3)).start()
    assert ([[row["item"] for row in c["top"]] for c in service.changes()], len(service.requests())) == (
        [["i29", "i28"]],
        1,
    )

    assert service.stop() == [0]
    service.start()
    assert (len(service.changes()), len(service.requests())) == (1, 1)

    service.stop()
    service.configure(ranking={"n": 3, "epsilon": 1}).start()
    assert service.changes()[-1]["changes"] == [{"item": "i27", "from": None, "to": 3}]
    assert [request.get("reason") for request in service.requests()] == [None, "enough"]


def test_steady_traffic_does_not_put_off_the_refresh_for_ever(make_service):
    service = make_service(ranking=SMALL | {"debounce": 600, "max_wait": 0.3}).start()
    service.wait_until(lambda: service.send({"item": "A", "rating": 5}).snapshot()["top"])


def test_stopping_publishes_what_was_waiting(make_service):
    service = make_service(ranking=SMALL | {"debounce": 600, "max_wait": 600}).start()
    service.send(*ratings("A", 5, 5)).wait_until(service.counts)
    assert (service.changes(), service.stop()) == ([], [0])
    assert service.followed() == (["A"], set())


def test_boards_have_their_own_settings_and_hiding_reaches_them_all(make_service):
    boards = {"genre:*": {"model": "confidence", "k": 1}, "genre:quiet": {"requests": False}}
    service = make_service(input={"boards": ["all", "genre:{category}"]}, boards=boards).start()
    service.send(*(event | {"category": "a{b}/c"} for event in ratings("A", 5, 5) + ratings("B", 4)))
    service.send({"item": "C", "rating": 3, "category": "quiet"}, {"item": "D", "rating": 3}).settle()
    assert service.followed("genre:a{b}/c") == (["A", "B"], {"A", "B"})
    assert service.followed("genre:quiet") == (["C"], set())
    assert service.followed() == ([], {"A", "B", "C", "D"})
    assert {request["board"] for request in service.requests() if "priority" in request} == {"genre:a{b}/c"}
    assert service.json("status")["boards_skipped"] == 1

    assert service.pundit("hide", "A").returncode == 0
    service.settle()
    assert (service.followed("genre:a{b}/c"), service.snapshot()["items"]) == ((["B"], {"B"}), 3)
    assert [r["reason"] for r in service.requests() if r["item"] == "A" and "reason" in r] == ["hidden"] * 2
    with service.reader.redis() as client:
        assert client.zrange(f"{{{service.settings.namespace}}}:plan:genre:a{{b}}/c", 0, -1) == [b"B"]

    assert service.pundit("show", "A").returncode == 0
    assert service.settle().followed("genre:a{b}/c") == (["A", "B"], {"A", "B"})


def test_commands_go_through_their_own_topic_when_the_ratings_are_not_ours(make_service):
    service = make_service(
        input={"fields": {"item": "review.sku"}}, kafka={"commands_topic": "commands-beside-reviews"}
    ).start()
    service.send(*({"review": {"sku": "A"}, "user": user, "stars": 5} for user in ("stays", "leaves")))
    assert service.pundit("erase-user", "leaves").returncode == 0
    assert service.settle().counts() == {"A": [0, 0, 0, 0, 1]}
    assert len(service.records(service.settings.kafka.ratings_topic)) == 2


def test_the_reading_commands(make_service):
    service = make_service(ranking=SMALL, redis={"shards": 3}).start()
    service.send(*ratings("\x1b[2Jnew", 4)).settle()
    assert r"no item has 2 ratings yet; closest: \x1b[2Jnew (1)" in service.pundit("top").stdout

    service.send(*ratings("007", 5, 4, 5), "{").settle()
    service.configure(redis={"shards": 1})  # a reader goes by what is stored
    assert service.json("top") == service.snapshot()
    assert "007" in service.pundit("top").stdout
    item = service.json("item", "007")
    assert (item["counts"], item["mean"], item["row"]["rank"]) == ([0, 0, 0, 1, 2], pytest.approx(14 / 3), 1)
    assert service.json("needs")["needs"] == [{"item": "\x1b[2Jnew", "missing": 1}]
    status = service.json("status")
    assert (status["records"], status["rejected"], status["ranker"]["state"]) == (5, {"malformed": 1}, "live")
    for arguments in (["item", "007"], ["item", "007", "\x1b[2Jnew", "\x1b"], ["needs"], ["status"]):
        result = service.pundit(*arguments)
        assert (result.returncode, "\x1b" in result.stdout) == (0, False)
    for arguments, message in [(["item", "7"], "no item 7"), (["top", "--board", "x"], "Pick one with --board: all")]:
        result = service.pundit(*arguments)
        assert (result.returncode, message in result.stderr) == (2, True)
