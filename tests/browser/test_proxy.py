"""The dashboard alone, with a token, behind nginx with TLS and a path prefix."""

import shutil
import signal
import socket
from contextlib import contextmanager

import msgspec
import pytest
import trustme
from playwright.sync_api import expect

from stream_app.embedded.processes import Child, free_port
from stream_app.settings import Http, Settings
from stream_app.web.server import serve_in_thread
from tests.browser.shop import TAG, TITLES, ratings

TOKEN = "grüße-€"
NGINX = """
daemon off; master_process off; pid nginx.pid;
events {{}}
http {{
  access_log off;
  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
  server {{
    listen 127.0.0.1:{port} ssl;
    ssl_certificate server.pem;
    ssl_certificate_key server.pem;
    location /tools/pundit/ {{ proxy_pass http://127.0.0.1:{upstream}/; proxy_set_header Host $host; }}
  }}
}}
"""


@contextmanager
def nginx(folder, port, upstream):
    program = shutil.which("nginx") or pytest.fail("No nginx on PATH. Run .ci/install-tools.")
    trustme.CA().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    (folder / "nginx.conf").write_text(NGINX.format(port=port, upstream=upstream))
    child = Child([program, "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"], folder / "nginx.log")

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        child.wait_until(is_listening)
        yield child.process
    finally:
        child.kill()


def test_it_works_behind_a_proxy_with_a_token(shop, page, tmp_path, serious_faults):
    whole = shop.settings
    alone = msgspec.structs.replace(
        Settings(), namespace=whole.namespace, redis=whole.redis, http=Http(port=0, token=TOKEN)
    )
    port = free_port()
    with serve_in_thread(alone) as upstream, nginx(tmp_path, port, upstream) as proxy:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(f"https://127.0.0.1:{port}/tools/pundit#board=all")
        for token, note in [("wröng", "Enter the value"), (TOKEN, "That token was refused")]:
            expect(page.locator("#token-note")).to_contain_text(note)
            expect(page.locator("#token")).to_have_value("")
            assert serious_faults(page) == []
            page.keyboard.type(f"{token}\n")
        expect(page.locator("#ranking .name").first).to_have_text(TAG)

        light = page.evaluate("getComputedStyle(document.body).backgroundColor")
        page.locator("#theme").click()
        page.reload()
        expect(page.locator("body")).not_to_have_css("background-color", light)
        page.locator("#search").fill("creme")
        page.get_by_role("link", name=TITLES["few"]).click()
        expect(page.locator("#item-ratings")).to_have_text("1")

        page.get_by_role("link", name="Ranking", exact=True).click()
        expect(page.locator("#feed")).to_be_visible()
        proxy.send_signal(signal.SIGSTOP)  # its connections stay open, and carry nothing
        shop.send(*ratings("500", *[5] * 9)).settle()
        expect(page.locator("#state")).to_have_text("Offline")
        proxy.send_signal(signal.SIGCONT)
        expect(page.locator("#feed li").first).to_contain_text(TITLES["500"])
        expect(page.locator("#state")).to_have_text("Live")
    assert all(url.startswith(f"https://127.0.0.1:{port}/tools/pundit") for url in asked)
