"""Headless Chromium, and one shop on a real worker that the tests share."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.shop import SETTINGS, stock
from tests.harness.service import Service

expect.set_options(timeout=20_000)


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or pytest.fail("No chromium on PATH. Run .ci/install-tools.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    # The proxy's certificate is made for the test, and a browser cannot be given one authority to trust.
    with browser.new_page(ignore_https_errors=True, permissions=["clipboard-read", "clipboard-write"]) as page:
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield page
    assert faults == []


@pytest.fixture
def phone(page):
    page.set_viewport_size({"width": 390, "height": 740})
    return page


@pytest.fixture(scope="session")
def shop(tmp_path_factory, brokers, redis_url):
    with Service(tmp_path_factory.mktemp("shop"), brokers, redis_url, embedded=True, **SETTINGS) as service:
        yield stock(service)


@pytest.fixture(scope="session")
def serious_faults():
    """What axe-core finds on a page as it stands."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    script = cache / "pundit-stream/tools/node_modules/axe-core/axe.min.js"
    source = script.read_text() if script.exists() else pytest.fail("axe-core is missing. Run .ci/install-tools.")

    def check(page):
        if not page.evaluate("'axe' in window"):
            page.evaluate(source)
        violations = page.evaluate("axe.run({resultTypes: ['violations']}).then(found => found.violations)")
        serious = [each for each in violations if each["impact"] in ("serious", "critical")]
        return [(each["id"], node["html"], node["failureSummary"]) for each in serious for node in each["nodes"][:3]]

    return check
