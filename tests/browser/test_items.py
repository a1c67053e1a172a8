"""A manager's work: finding an item, its page, its alert, and what to ask for."""

import json
import subprocess
import sys
from urllib.parse import urlencode
from urllib.request import urlopen

from playwright.sync_api import expect

from stream_app.settings import environment_for
from tests.browser.shop import BOMBED, TITLES, UNRATED, ratings


def test_a_search_puts_the_exact_id_first_and_ignores_case_and_accents(shop, page):
    page.goto(shop.url)
    for typed in ["7", "2", "33", "318 "]:
        page.locator("#search").fill(typed)
        expect(page.locator("#verdict")).to_contain_text(f"The first item has the id “{typed.strip()}”")
        expect(page.locator("#found .id").first).to_have_text(typed.strip())
        expect(page.locator("#found .id").first).to_be_in_viewport()
    for typed, verdict, rows in [
        ("999", "No item has the id “999”. 1 item has it", ["Model 999"]),
        ("zzz", "No item has “zzz” in its title or id", []),
        ("TITLED", "1 item has it", ["untitled-thing"]),
        ("BRULEE creme", "1 item has it", [TITLES["few"]]),
    ]:
        page.locator("#search").fill(typed)
        expect(page.locator("#verdict")).to_contain_text(verdict)
        expect(page.locator("#found .name")).to_have_text(rows)
    expect(page.locator("td.place")).to_have_text("Too few ratings")

    page.locator("#found .name").click()
    page.reload()
    expect(page.locator("#item-title")).to_have_text(TITLES["few"])
    expect(page.locator("#standing")).to_contain_text("not ranked until it has 3 ratings. 2 more ratings are")
    expect(page.locator("#standings .name")).to_have_text(["all", "shelf:docudrama"])
    page.goto(f"{shop.url}/#board=all&item=007")
    expect(page.locator("#item")).to_contain_text("There is no item “007”")


def test_whatever_a_search_finds_has_a_page_and_says_why_it_has_no_rank(make_service, page):
    odd = [".", "..", "a/b", "%2F", "#", "-", "a+b&c=d", " x  y ", "__proto__"]
    catalog = {"topic": "browser-variants", "fields": {"parent": "parent"}}
    service = make_service(ranking={"c": 3, "epsilon": 1}, input={"boards": ["all", "{shelf}"]}, catalog=catalog)
    products = [{"item": item} for item in odd] + [
        {"item": "red", "title": "Red kettle", "parent": ".."},
        {"item": "old", "title": "Old kettle"},
    ]
    service.send(*products, keys=[each["item"] for each in products], topic=catalog["topic"])
    service.send(*[event for item in odd for event in ratings(item, 3, 4, 5, shelf=item)])
    service.send(*ratings("old", 5, 5, 5), {"action": "hide", "item": "old"}).start()

    page.goto(f"{service.url}/#board=all&search=kettle")
    expect(page.locator("td.place")).to_have_text(["Hidden", "A variant of .."])
    page.locator("td.place a").click()
    expect(page.locator("#item-title")).to_have_text("..")
    page.go_back()
    page.get_by_role("link", name="Red kettle").click()
    expect(page.locator("#item-title")).to_have_text("Red kettle")
    for place in ["search=kettle", "item=old"]:
        page.goto(f"{service.url}/#board=typo&{place}")
        expect(page.locator("#page")).to_contain_text("There is no board “typo”")
        expect(page.locator("#page")).to_have_class(place.partition("=")[0])

    for name in odd:
        page.goto(f"{service.url}/#{urlencode({'board': name})}")
        page.locator("#ranking .name").click()
        expect(page.locator("#standing")).to_contain_text("It is number 1")
        assert page.locator("#item-title").text_content() == page.locator("#board-name").text_content() == name


def test_an_alert_leads_to_its_item_and_to_a_command_that_a_shell_takes_safely(shop, page, tmp_path):
    page.goto(shop.url)
    notice = page.locator("#alert-notice")
    expect(notice).to_contain_text("25 ratings with a mean of 1.00, against its usual 4.67")
    expect(notice).to_be_in_viewport()
    notice.get_by_role("link", name=TITLES[BOMBED]).click()
    expect(page.locator("#histogram li > span:not(.meter)")).to_have_text(["20", "10", "0", "0", "25"])
    expect(page.locator("#days [role=img]")).to_have_count(31)
    assert page.locator("#days [role=img]").last.get_attribute("aria-label").endswith("25 with a mean of 1.00")
    expect(page.locator("#why")).to_contain_text("It has gained 30 ratings")
    page.get_by_role("link", name="Hour").click()
    expect(page.locator("#why")).to_contain_text("It has gained 25 ratings")

    page.get_by_role("button", name="Copy").click()
    command = page.evaluate("navigator.clipboard.readText()")
    assert command.isprintable()
    script = f'pundit() {{ "$0" -m stream_app "$@"; }}; {command}'
    subprocess.run(["bash", "-c", script, sys.executable], cwd=tmp_path, env=environment_for(shop.settings), check=True)
    assert not list(tmp_path.iterdir())
    expect(page.locator("#histogram li > span:not(.meter)")).to_have_text(["20", "10", "0", "0", "0"])
    expect(page.locator("#item-alerts")).to_contain_text("no longer count")
    page.get_by_role("link", name="See it in the ranking").click()
    expect(page.locator("#ranking")).to_contain_text(TITLES[BOMBED])
    expect(notice).to_be_hidden()

    (alert,) = json.load(urlopen(f"{shop.url}/api/alerts"))["alerts"]
    shop.send({"action": "include", **{name: alert[name] for name in ("item", "from", "to")}}).settle()
    expect(notice).to_be_visible()


def test_the_whole_list_of_needs_holds_still_and_a_plan_spends_the_budget(shop, page):
    page.goto(shop.url)
    page.get_by_role("link", name="See all 42").click()
    expect(page.locator(".range")).to_have_text("1–25 of 42")
    expect(page.locator("td.count")).to_have_text(["2"] + ["3"] * 24)
    seen = page.locator("#all-needs .name").all_text_contents()
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".range")).to_have_text("26–42 of 42")
    shop.send(*ratings(UNRATED[-1], 3)).settle()  # which moves it to the first page
    page.wait_for_timeout(2500)
    seen += page.locator("#all-needs .name").all_text_contents()
    assert sorted(seen) == sorted([*(TITLES[item] for item in ["few", *UNRATED]), "untitled-thing"])

    page.get_by_role("link", name="make a plan").click()
    page.get_by_label("Ratings to ask for").fill("20")
    page.keyboard.press("Enter")
    expect(page.locator("#plan .aside")).to_contain_text("20 ratings")
    assert sum(map(int, page.locator("td.progress").all_text_contents())) == 20
