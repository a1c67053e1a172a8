"""A worker that must not start says why in a line or two."""

import pytest

from stream_app.embedded.processes import free_port
from tests.harness.store import Store


def refusal(service, *arguments, status):
    result = service.pundit(*arguments)
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    assert len(result.stderr) < 500
    return result.stderr


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"scale": {"max": 10}}, "scale 1:5:1, but the settings say 1:10:1. Set it back, or rebuild"),
        (
            {"redis": {"shards": 2}},
            "redis.shards 1, but the settings say 2. Set it back, or move the data with pundit export",
        ),
        ({"input": {"boards": ["all", "g:{c}"]}}, 'input.boards [], but the settings say ["g:{c}"]'),
        ({"input": {"repeats": "blend"}}, "input.repeats latest"),
    ],
)
def test_settings_that_differ_from_the_stored_ones(make_service, tables, message):
    service = make_service()
    Store(service.settings.redis.url, namespace=service.settings.namespace).apply({"item": "A", "rating": 5})
    assert message in refusal(service.configure(**tables), "worker", status=2)


def test_settings_that_differ_from_a_running_workers(make_service):
    service = make_service().start()
    assert "scale 1:5:1" in refusal(service.configure(scale={"max": 10}), "worker", status=2)


def test_a_format_and_scale_that_fit_no_record_can_be_mended_in_place(make_service):
    service = make_service().start()
    row = {"op": "c", "source": {"ts_ms": 1_700_000_000_000}, "after": {"item": "A", "rating": 9}}
    service.stop()
    service.send(*[row] * 1000, keys=[{"id": n} for n in range(1000)])
    stopped = service.pundit("worker")
    assert (stopped.returncode, "input.format" in stopped.stderr) == (2, True)
    service.configure(input={"format": "debezium", "boards": ["books"]}, scale={"max": 10}).start()
    assert service.settle().counts("books") == {"A": [0] * 8 + [1000, 0]}
    assert service.snapshot("books")["top"][0]["mean"] == 9
    assert (service.reader.boards(), service.reader.snapshot("all")) == (["books"], None)


def test_a_worker_whose_settings_were_replaced_stops_before_its_first_write(make_service):
    service = make_service().start()
    with service.reader.redis() as client:
        stored = client.get(service.reader.keys.layout)
        client.set(service.reader.keys.layout, stored.replace(b"latest", b"blend"))
    service.send({"item": "A", "rating": 5})
    assert service.workers[0].process.wait(30) == 2
    assert service.counts() == {}


def test_a_newer_format(make_service):
    service = make_service()
    with service.reader.redis() as client:
        client.set(service.reader.keys.layout, '{"format": 3, "unheard_of": true}')
    assert "Upgrade pundit-stream" in refusal(service, "worker", status=1)


def test_an_evicting_redis(make_service, own_redis):
    service = make_service(redis={"url": own_redis.url})
    with service.reader.redis() as client:
        client.config_set("maxmemory-policy", "allkeys-lru")
    assert "Set it to noeviction" in refusal(service, "worker", status=1)


@pytest.mark.parametrize("command", ["worker", "top", "status", "audit"])
def test_no_redis(make_service, command):
    port = free_port()
    message = refusal(make_service(redis={"url": f"redis://app:hunter2@127.0.0.1:{port}/0"}), command, status=1)
    assert f"Redis at redis://127.0.0.1:{port}/0" in message
    assert ("redis.url" in message, "hunter2" in message) == (True, False)


def test_no_kafka(make_service):
    service = make_service(kafka={"brokers": f"127.0.0.1:{free_port()}"})
    assert "check kafka.brokers" in refusal(service, "worker", status=1)


def test_no_board_yet_and_no_settings_file(make_service):
    service = make_service()
    assert "Start pundit worker" in refusal(service, "top", status=1)
    assert "nowhere.toml" in refusal(service, "top", "--config", "nowhere.toml", status=2)


@pytest.mark.parametrize("ending", ["99", "0?sslmode=1"])
def test_a_redis_url_that_cannot_work(make_service, redis_url, ending):
    assert "Bad setting redis.url" in refusal(make_service(redis={"url": redis_url[:-1] + ending}), "top", status=2)


def test_a_list_too_long_for_one_event(make_service):
    assert "at most 1,000 rows" in refusal(make_service(boards={"g:*": {"n": 1001}}), "worker", status=2)


def test_erasing_a_guest(make_service):
    assert "Guest is in input.nobody" in refusal(make_service(), "erase-user", "u1", "Guest", status=2)


@pytest.mark.parametrize("command", [["item"], ["top", "--around"], ["hide"]])
def test_an_id_that_is_not_utf8(make_service, command):
    assert "bytes of UTF-8" in refusal(make_service(), *command, "\udcff", status=2)
