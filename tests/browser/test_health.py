"""An operator's view: rejects, empty boards and outages, each with its true cause."""

import json
from contextlib import ExitStack
from urllib.request import urlopen

from playwright.sync_api import expect

from stream_app.embedded.broker import embedded_broker
from stream_app.web.server import serve_in_thread
from tests.browser.shop import ratings
from tests.harness.service import Service


def test_rejects_and_each_outage_are_named(tmp_path, own_redis, page, serious_faults):
    with ExitStack() as kafka, ExitStack() as stack:
        brokers = kafka.enter_context(embedded_broker())
        http = {"enabled": False, "port": 0}
        service = stack.enter_context(Service(tmp_path, brokers, own_redis.url, embedded=True, http=http))
        service.send(*ratings("a", *[9] * 200)).launch()
        with serve_in_thread(service.settings) as port:
            page.goto(f"http://localhost:{port}")
            expect(page.locator("#ranking")).to_contain_text("All 200 records so far were rejected", timeout=60_000)
            expect(page.locator("#rejected")).to_have_text("200")
            expect(page.locator("#rejected-note")).to_have_text("bad rating 200")
            expect(page.locator("#banner p")).to_have_count(1)
            expect(page.locator("#state")).to_have_text("Rejecting")
            assert [worker.cause for worker in service.reader.status().workers] == ["rejects"]
            page.get_by_role("link", name="What to do").click()
            expect(page.locator("#rejects tbody tr")).to_contain_text("bad rating200The rating is not on the scale")
            expect(page.locator("#rejects .aside")).to_contain_text("9")
            assert serious_faults(page) == []

            kafka.close()  # while the ranker still waits to catch up
            expect(page.locator("#state")).to_have_text("Kafka is failing", timeout=60_000)
            expect(page.locator("#lag")).to_have_text("–")
            service.running[0].kill()
            expect(page.locator("#banner")).to_contain_text("No worker is running")
            own_redis.child.kill()
            expect(page.locator("#state")).to_have_text("Redis is down")
            expect(page.locator("#rejected")).to_have_text("200")
        expect(page.locator("#state")).to_have_text("Offline")


def test_an_empty_board_gives_its_true_reason_and_a_flood_shows(make_service, page):
    service = make_service(input={"boards": ["{shelf}"], "filter": {"shown": True}}).start()
    page.goto(service.url)
    board = page.locator("#ranking")
    expect(board).to_contain_text("No ratings yet")
    service.send(*ratings("a", 5, 5, shown=False))
    expect(board).to_contain_text("2 records did not pass input.filter")
    service.send(*ratings("a", 5, shown=True))
    expect(board).to_contain_text("A board was skipped 1 time")
    service.send(*ratings("a", 5, 4, shown=True, shelf="tea"))
    expect(board).to_contain_text("No item has the 41 ratings needed to be ranked yet. a is closest, with 2. A lower")
    service.send({"action": "hide", "item": "a", "shown": True})
    expect(board).to_contain_text("have been hidden")

    expect(page.locator("#state")).to_have_text("Live")
    service.send(*["not JSON"] * 50)
    expect(page.locator("#state")).to_have_text("Rejecting")
    expect(page.locator("#banner")).to_contain_text("50 of the last minute's 56 records were rejected")

    service.stop()
    expect(board).to_contain_text("ratings may be waiting")


def test_the_badge_goes_by_the_cause_of_a_problem_and_not_by_its_words(shop, page):
    status = json.load(urlopen(f"{shop.url}/api/status"))
    page.route("**/api/status?*", lambda route: route.fulfill(json=status))
    page.goto(shop.url)
    for problem, cause, badge in [
        ("The issuer refused a token.", "kafka", "Kafka is failing"),
        ("Cannot use Redis at Kafka-host.", None, "Degraded"),
    ]:
        status["workers"][0] |= {"problem": problem, "cause": cause}
        expect(page.locator("#state")).to_have_text(badge)


def test_a_feed_that_falls_silent_is_not_called_live(shop, page):
    page.clock.install()
    page.goto(shop.url)
    expect(page.locator("#feed")).to_be_visible()
    expect(page.locator("#state")).to_have_text("Live")
    page.route("**/changes?*", lambda _: None)  # neither answered nor refused
    expect(page.locator("#state")).to_have_text("Offline")
    page.unroute("**/changes?*")
    expect(page.locator("#state")).to_have_text("Live")

    page.route("**/api/**", lambda route: route.abort())
    expect(page.locator("#age-note")).to_have_text("may be out of date")
    page.clock.fast_forward("03:00:00")
    expect(page.locator("#age")).to_have_text("3 h")  # the age goes on growing with no answer
