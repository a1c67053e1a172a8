import json
import os
import signal
import subprocess
import sys
import time
import urllib.request

import pytest

from stream_app.embedded.processes import free_port, listening

DEMO = [sys.executable, "-m", "stream_app", "demo"]


def test_a_file_ends_on_its_board_whatever_the_connection_settings_say(tmp_path):
    """More than the embedded broker keeps, all for one partition."""
    item = "x" * 300
    rows = [f"u{n},{item},{5 if n % 4 else 1}" for n in range(30_000)] + [f"u{n},other,3" for n in range(50)]
    (tmp_path / "ratings.csv").write_text("\n".join(["user,item,rating", *rows]))
    nowhere = f"127.0.0.1:{free_port()}"
    environment = os.environ | {"PUNDIT_REDIS__URL": f"redis://{nowhere}", "PUNDIT_KAFKA__BROKERS": nowhere}
    output = subprocess.check_output([*DEMO, "ratings.csv", "-k", "1", "--json"], cwd=tmp_path, env=environment)
    top = [(row["item"], row["probability"], row["ratings"]) for row in json.loads(output)["top"]]
    assert top == [(item, 0.75, 30_000), ("other", 0.25, 50)]
    assert [path.name for path in tmp_path.iterdir()] == ["ratings.csv"]


def assert_shows_a_shop(url):
    def get(path):
        return json.load(urllib.request.urlopen(f"{url}/api/{path}"))

    assert {"category:Kitchen", "this-week", "trending"} <= set(get("boards")["boards"])
    first = get("boards/trending")
    assert all(row["title"] and not row["item"].endswith("-large") for row in first["top"])
    assert 0 < get("boards/this-week")["ratings"] < get("boards/all")["ratings"] / 2
    assert any(get("boards/trending")["top"] != first["top"] or time.sleep(0.1) for _ in range(100))


@pytest.mark.parametrize("signum", [signal.SIGINT, signal.SIGKILL])
def test_it_stays_up_and_leaves_no_server_behind(tmp_path, signum):
    options = {"cwd": tmp_path, "env": os.environ | {"TMPDIR": str(tmp_path)}, "text": True}
    with subprocess.Popen([*DEMO, "--stay"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options) as demo:
        lines = list(iter(lambda: demo.stdout.readline() or pytest.fail("it ended"), "Ctrl-C stops everything.\n"))
        url = next(line.split()[1] for line in lines if line.startswith("Dashboard"))
        redis_port = int(lines[-1].split("/0 ")[0].rpartition(":")[2])
        assert len(json.load(urllib.request.urlopen(f"{url}/api/boards/all"))["top"]) >= 10
        if signum == signal.SIGINT:
            assert_shows_a_shop(url)
        demo.send_signal(signum)
        assert demo.wait(30) == (0 if signum == signal.SIGINT else -signum)
    for port in redis_port, int(url.rpartition(":")[2]):
        assert any(not listening(port) or time.sleep(0.1) for _ in range(100))


@pytest.mark.parametrize(("text", "message"), [(None, "ratings.csv"), ("item,rating\nA,4.5\n", "--scale")])
def test_bad_input_is_refused_before_any_server_starts(tmp_path, text, message):
    if text:
        (tmp_path / "ratings.csv").write_text(text)
    result = subprocess.run([*DEMO, "ratings.csv"], cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, message in result.stderr, "Starting" in result.stderr) == (2, True, False)


def test_with_no_redis_it_says_what_to_install(tmp_path):
    environment = {"PATH": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    result = subprocess.run(DEMO, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (result.returncode, "apt-get install redis-server" in result.stderr) == (1, True)
