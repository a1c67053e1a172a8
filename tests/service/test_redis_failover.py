"""A running worker through failovers of real Redis servers."""

import json
import signal
import urllib.error
import urllib.request
from contextlib import suppress

from stream_app.embedded.processes import free_port
from tests.harness.proxy import Proxy
from tests.harness.replication import ask, follow, promote, redis_in
from tests.harness.sentinel import PASSWORD, SENTINEL_PASSWORD, SERVICE, watched_by_sentinels

RESUME_SECONDS = 15
ONE_RATING = {"k": 1, "min_ratings": 1}


def rate(service, item):
    """With no user, a rating would show if it were counted twice."""
    return service.send(*[{"item": item, "rating": 5}] * 3)


def items_on_the_dashboard(service):
    with suppress(urllib.error.HTTPError), urllib.request.urlopen(f"{service.url}/api/boards/all") as page:
        return {row["item"] for row in json.load(page)["top"]}


def assert_resumed(service, items, stored_counts):
    """`stored_counts` reads the new primary itself, with none of our code."""
    key = f"{{{service.settings.namespace}:0}}:counts:all"
    expected = dict.fromkeys(items, "[0,0,0,0,3]")
    service.wait_until(
        lambda: stored_counts(key) == expected and items_on_the_dashboard(service) == set(items), RESUME_SECONDS
    )


def test_failovers_behind_one_address(make_service, tmp_path):
    with redis_in(tmp_path) as one, redis_in(tmp_path) as two, Proxy(one.port) as proxy:
        service = make_service(ranking=ONE_RATING, redis={"url": proxy.url}).start()
        rate(service, "A").settle()
        assert items_on_the_dashboard(service) == {"A"}

        follow(two, one)  # the old primary is demoted
        promote(two)
        proxy.target = two.port
        follow(one, two)
        assert_resumed(rate(service, "B"), "AB", lambda key: ask(two, "HGETALL", key))

        promote(one)  # the old primary is never told, and takes writes that the new one lacks
        rate(service, "C").settle()
        proxy.target = one.port
        assert_resumed(rate(service, "D"), "ABCD", lambda key: ask(one, "HGETALL", key))

        assert service.settle().followed()[0] == list("ABCD")
        assert service.ids_and_versions_are_sound()


def test_sentinels_replace_a_primary_that_vanished_with_its_sockets_open(make_service, tmp_path):
    with watched_by_sentinels(tmp_path) as watched:
        sentinels = f"127.0.0.1:{free_port()},{watched.settings['sentinels']}"  # the first is down
        file = tmp_path / "password"
        file.write_text(PASSWORD)
        url = watched.settings["url"].replace(f":{PASSWORD}@", "")
        table = watched.settings | {"url": url, "password_file": str(file), "sentinels": sentinels}
        service = make_service(ranking=ONE_RATING, redis=table).start()
        rate(service, "A").settle()

        watched.primary.child.process.send_signal(signal.SIGSTOP)
        rate(service, "B")
        sentinel = watched.sentinels[0].client
        service.wait_until(lambda: sentinel.sentinel_masters()[SERVICE]["port"] == watched.replica.port)

        def stored_counts(key):
            counts = watched.replica.client.pipeline().select(1).hgetall(key).execute()[1]
            return {item.decode(): text.decode() for item, text in counts.items()}

        assert_resumed(service, "AB", stored_counts)
        assert service.stop() == [0]
        shown = [service.workers[0].log.read_text()]

        file.with_name("wrong").write_text("secret-of-nobody")
        mistakes = [
            ({"sentinel_password": "secret-of-nobody"}, "Cannot log in to the sentinel"),
            ({"url": url.replace(SERVICE, "other")}, "No primary named other"),
            ({"url": url.replace("rediss:", "redis:").partition("?")[0]}, "Check redis.sentinels"),
            ({"password_file": str(file.with_name("wrong"))}, "refused the login"),
        ]
        for mistake, message in mistakes:
            result = service.configure(redis=table | mistake).pundit("top")
            assert (result.returncode, message in result.stderr) == (1, True), result.stderr
            shown.append(result.stderr)
        assert not [text for text in shown if "secret-of" in text or "Traceback" in text]

        file.with_name("sentinels").write_text(SENTINEL_PASSWORD)
        from_file = {"sentinel_password": None, "sentinel_password_file": str(file.with_name("sentinels"))}
        assert service.configure(redis=table | from_file).reader.boards() == ["all"]
