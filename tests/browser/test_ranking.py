"""Reading a board: its rows, its pages, its changes, and choosing another."""

from playwright.sync_api import expect

from tests.browser.shop import LONG_TITLES, NUMBERED, TAG, ratings

RANKED = len(NUMBERED) + 4


def names(page):
    return page.locator("#ranking tbody .name")


def test_rows_have_titles_and_scores_and_a_small_board_says_why_all_are_certain(shop, page):
    page.goto(shop.url)
    expect(page.locator("#state")).to_have_text("Live")
    expect(page.locator("#board-name")).to_have_text("all")
    expect(names(page).first).to_have_text(TAG)
    expect(page.locator("td.score").first).to_have_text(f"{shop.snapshot()['top'][0]['score']:.2f}")
    assert page.locator("main img").count() == 0
    expect(page.locator("#certain")).to_have_count(0)
    page.get_by_text("How to read this board").click()
    page.wait_for_timeout(1100)  # it stays open as the page is redrawn
    expect(page.get_by_text("latest move within the first 10 rows")).to_be_visible()

    page.goto(f"{shop.url}/#board=shelf:drama")
    expect(page.locator("td.probability")).to_have_text(["100.0%"] * 3)
    expect(page.locator("#certain")).to_contain_text("only 3 ranked items, each is sure of a place in the top 10")


def test_paging_meets_each_item_once_while_the_board_moves(shop, page):
    page.goto(shop.url)
    expect(page.locator(".range")).to_have_text(f"1–15 of {RANKED}")
    seen = []
    for first in range(1, RANKED + 1, 15):
        expect(page.locator(".range")).to_contain_text(f"{first}–")
        seen += page.locator("#ranking .id").all_text_contents()
        if first == 16:  # some that were met fall to the end, and some that were not rise to the top
            risers = [item for item in NUMBERED[200:] if item not in seen][:8]
            shop.send(*[event for item in seen[-8:] for event in ratings(item, *[1] * 4)])
            shop.send(*[event for item in risers for event in ratings(item, 5)]).settle()
            page.wait_for_timeout(1500)
            assert page.locator("#ranking .id").all_text_contents() == seen[15:]
        page.get_by_role("link", name="Next").dispatch_event("click")
    assert len(seen) == len(set(seen)) == RANKED

    page.get_by_role("link", name="Back to the live top").click()
    expect(page.locator("#ranking .id")).to_have_text([row["item"] for row in shop.snapshot()["top"][:15]])
    expect(page.locator("#still")).to_have_count(0)


def test_a_list_that_is_no_longer_kept_says_so(shop, page):
    page.goto(f"{shop.url}/#board=all&offset=510&version=1")
    expect(page.locator("#still")).to_contain_text("no longer kept")
    expect(page.locator(".range")).to_have_text(f"511–{RANKED} of {RANKED}")
    page.get_by_label("Rank", exact=True).fill("100")
    page.keyboard.press("Enter")
    expect(page.locator(".range")).to_have_text(f"100–114 of {RANKED}")


def test_a_board_typed_at_once_is_the_one_shown_and_back_remembers(shop, page):
    page.goto(f"{shop.url}/#board=all")
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".range")).to_contain_text("16–30")
    rows = names(page).all_text_contents()
    page.keyboard.press("/")
    page.keyboard.type("torch")
    expect(page.locator("#verdict")).to_be_visible()
    page.locator("#search").blur()

    for typed, board in {"drama": "shelf:drama", "shelf:..": "shelf:.."}.items():
        page.keyboard.type(f"b{typed}\n")
        expect(page.locator("#board-name")).to_have_text(board)
        expect(page.locator("#search")).to_have_value("")
    expect(names(page)).to_have_text([TAG])

    page.go_back()
    page.go_back()
    expect(page.locator("#search")).to_have_value("torch")
    page.go_back()
    expect(names(page)).to_have_text(rows)

    page.goto(f"{shop.url}/#board=shelf:dramma")
    expect(page.locator("#ranking")).to_contain_text("There is no board “shelf:dramma”")
    page.get_by_role("button", name="Choose a board").click()
    expect(page.locator("#boards")).to_contain_text("shelf:drama")


def test_a_phone_shows_labels_and_whole_names_and_the_top_of_the_next_page(shop, phone):
    phone.goto(shop.url)
    for title in LONG_TITLES.values():
        name = phone.locator("#ranking").get_by_role("link", name=title)
        expect(name).to_be_visible()
        assert name.evaluate("name => [...name.getClientRects()].every(line => line.right <= innerWidth)")
    labels = "cells => cells.map(cell => getComputedStyle(cell, '::before').content)"
    assert phone.locator("#ranking tbody tr").first.locator("td:visible").evaluate_all(labels) == [
        f'"{label}"' for label in ("#", "Probability", "Score", "Mean, 95% interval", "Ratings")
    ]

    phone.get_by_role("link", name="Next").click()
    expect(phone.locator(".range")).to_contain_text("16–30")
    expect(names(phone).first).to_be_in_viewport()
    phone.go_back()
    expect(phone.locator(".range")).to_contain_text("1–15")
    expect(phone.locator(".range")).to_be_in_viewport()


def test_a_change_is_still_listed_after_hundreds_on_other_boards(shop, page):
    shop.send(*ratings("10", 3, 3, 3, aisle="quiet")).settle()
    shop.send(*ratings("11", 4, 4, 4, aisle="quiet")).settle()
    for item in ("20", "21"):
        shop.send(*[event for aisle in range(250) for event in ratings(item, 2, 3, 3, aisle=aisle)]).settle()
    page.goto(f"{shop.url}/#board=aisle:quiet")
    expect(page.locator("#feed li").first.locator(".name")).to_have_text(["Model 407", "Model 370"])
    expect(page.locator("#ranking .move")).to_have_text(["new", "▼1"])

    shop.send(*ratings("12", 4, 4, 4, 4, aisle="quiet"))
    expect(page.locator("#feed .name").first).to_have_text("Model 444")
