"""The dashboard in headless Chromium, over a real worker."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from stream_app.web.server import serve_in_thread

TAG = "<img src=x onerror=alert(1)>"
SLASH = "AC/DC"
THREE_RATINGS = {"c": 3, "epsilon": 1, "k": 1}  # are enough to be ranked

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.fail("No chromium on PATH. Run .ci/install-tools.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    with browser.new_page() as page:
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield page
    assert faults == []


def ratings(item, rating, times=3, **fields):
    return [{"item": item, "rating": rating, **fields}] * times


def test_the_board_changes_as_ratings_arrive(make_service, page):
    service = make_service(ranking=THREE_RATINGS).start()
    page.goto(service.url)
    expect(page.locator("#state")).to_have_text("Live")

    service.send(*ratings(SLASH, 4), *ratings(TAG, 5, times=2), "not JSON")
    expect(page.locator("#rows .item")).to_have_text([SLASH])
    expect(page.locator("#needs li")).to_have_text([f"{TAG}2 / 3"])
    expect(page.locator("#rejected")).to_have_text("1")

    service.send(*ratings(TAG, 5, times=1))
    expect(page.locator("#rows .item")).to_have_text([TAG, SLASH])
    expect(page.locator("#rows .probability")).to_have_text(["100.0%", "0.0%"])
    expect(page.locator("#rows .move")).to_have_text(["new", "▼1"])
    expect(page.locator("#feed li").first.locator(".name")).to_have_text([TAG, SLASH])
    expect(page.locator("#needs li")).to_have_count(0)
    assert page.locator("main img").count() == 0


def test_boards_items_and_pages_can_be_reached_by_keyboard_on_a_phone(make_service, page):
    service = make_service(ranking=THREE_RATINGS, input={"boards": ["all", "{genre}"]})
    service.send(*[event for number in range(20) for event in ratings(f"{number:02}" + "w" * 200, 3, genre="..")])
    service.send(*ratings(SLASH, 5, genre=TAG), *ratings("few", 2, times=1, genre=TAG)).start()
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(service.url)
    expect(page.locator("#range")).to_have_text("1–15 of 21")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.locator("#next").press("Enter")
    expect(page.locator("#range")).to_have_text("16–21 of 21")

    for typed, board, rows in [("..", "..", 15), ("<img", TAG, 1)]:
        page.keyboard.press("b")
        page.keyboard.type(typed)
        expect(page.locator("#boards li")).to_have_text([board])
        page.keyboard.press("Enter")
        expect(page.locator("#board-name")).to_have_text(board)
        expect(page.locator("#rows tr")).to_have_count(rows)

    page.reload()
    expect(page.locator("#rows .item")).to_have_text([SLASH])
    page.keyboard.press("/")
    page.keyboard.type("few")
    expect(page.locator("#note")).to_have_text("“few” has 1 rating with a mean of 2.00. It needs 3 to be ranked.")


def test_it_says_when_the_board_is_stale_and_when_redis_is_down(make_service, own_redis, page):
    service = make_service(ranking=THREE_RATINGS, redis={"url": own_redis.url}, http={"enabled": False, "port": 0})
    service.send(*ratings(SLASH, 4)).start()
    with serve_in_thread(service.settings) as port:
        page.goto(f"http://localhost:{port}")
        expect(page.locator("#state")).to_have_text("Live")
        expect(page.locator("#rows .item")).to_have_text([SLASH])
        expect(page.locator("#banner")).to_be_hidden()
        service.stop()
        expect(page.locator("#banner")).to_contain_text("No worker is running")
        own_redis.child.kill()
        expect(page.locator("#state")).to_have_text("Redis is down")
        expect(page.locator("#rows .item")).to_have_text([SLASH])
    expect(page.locator("#state")).to_have_text("Offline")


def test_it_asks_for_the_token_and_then_follows_changes(make_service, page):
    service = make_service(ranking=THREE_RATINGS, http={"token": "s3cret"}).start()
    page.goto(service.url)
    for token, note in [("wrong", "Enter the value"), ("s3cret", "That token was refused")]:
        expect(page.locator("#token-note")).to_contain_text(note)
        page.locator("#token").fill(token)
        page.keyboard.press("Enter")
    service.send(*ratings(SLASH, 4))
    expect(page.locator("#feed .name")).to_have_text([SLASH])

    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.locator("#theme").click()
    page.reload()
    expect(page.locator("#rows .item")).to_have_text([SLASH])
    expect(page.locator("body")).not_to_have_css("background-color", light)
