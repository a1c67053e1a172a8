"""Every page under axe-core: wide and narrow, light and dark."""

from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.browser.shop import BOMBED

# Each page's address, and what it shows last
PAGES = {
    "": "#feed",
    "offset=15": "#still",
    urlencode({"item": BOMBED}): "#why li",
    "search=kettle": "#found td.place b",
    "page=needs": "#all-needs table",
    "page=plan&budget=10": "#plan table",
    "page=alerts": ".command",
    "page=service": "#workers table",
    "board=typo": "#ranking button",
}


@pytest.mark.parametrize(("width", "theme"), [(1280, "light"), (390, "dark")])
def test_no_page_has_a_serious_fault_or_is_wider_than_the_screen(shop, page, serious_faults, width, theme):
    page.set_viewport_size({"width": width, "height": 740})
    page.emulate_media(color_scheme=theme)
    for address, last in PAGES.items():
        page.goto(f"{shop.url}/#board=all&{address}")
        expect(page.locator(last).first).to_be_visible()
        assert serious_faults(page) == [], address
        assert page.evaluate("document.documentElement.scrollWidth") == width, address
    page.keyboard.press("b")
    expect(page.locator("#boards a").first).to_be_visible()
    assert serious_faults(page) == []
    page.keyboard.press("Escape")

    page.goto(f"{shop.url}/#board=all")
    page.get_by_text("How to read this board").click()
    page.route("**/api/**", lambda route: route.abort())
    expect(page.locator("body.greyed")).to_be_visible()
    assert serious_faults(page) == []
    # A checker cannot see what these do to a text's contrast.
    assert page.evaluate("[...document.querySelectorAll('body *:not(i)')].every(e => getComputedStyle(e).opacity == 1)")
