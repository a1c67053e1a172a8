"""`pundit migrate` and `pundit import`, on data that release 0.1.0 wrote."""

import json
import random
import re
import signal
import struct
import subprocess
import sys
import time
from contextlib import suppress
from itertools import count, groupby
from urllib.request import urlopen

import pytest
from redis import Redis, ResponseError

from stream_app.errors import BadInput, PunditError
from stream_app.settings import environment_for
from stream_app.store.backup.audit import audit
from stream_app.store.backup.exporting import export_to
from stream_app.store.backup.importing import import_from
from stream_app.store.backup.migration import migrate
from stream_app.store.heartbeats import beat
from stream_app.store.layout import ensure_layout
from stream_app.store.status import WorkerStatus
from stream_app.trust.families import family_ratings
from stream_app.trust.history import counts_of
from stream_app.web.server import serve_in_thread
from tests.harness.cluster import redis_cluster
from tests.harness.format_1 import Released
from tests.harness.oracle import EPOCH_MS, random_history
from tests.harness.store import quietly

KINDS = ["latest", "blend", "rows"]
WRITES = {"SET", "HSET", "HSETNX", "DEL", "EVALSHA"}
LATER_MS = EPOCH_MS + 10_000


class Killed(BaseException):
    """Nothing of ours catches it, or cleans up after it."""


@pytest.fixture(autouse=True)
def _small_steps(monkeypatch):
    monkeypatch.setattr("stream_app.store.backup.migration.VERSIONS_A_STEP", 100)
    monkeypatch.setattr("stream_app.store.backup.migration.BUCKETS_A_READ", 10)


@pytest.fixture
def at_write(monkeypatch):
    """Calls a function once, just before that write to Redis from now. Returns a list that then has its result."""
    execute = Redis.execute_command

    def arrange(number, function):
        writes = count()
        results = []

        def counting(client, command, *arguments, **options):
            if command in WRITES and next(writes) == number:
                results.append(function())
            return execute(client, command, *arguments, **options)

        monkeypatch.setattr(Redis, "execute_command", counting)
        return results

    return arrange


def kill():
    raise Killed


def migrated(store):
    migrate(store.redis, store.reader.layout(), quietly)
    return store


def imported(released, file, redis_url, **tables):
    store = released.empty_store(redis_url, **tables)
    import_from(file, store.redis, quietly)
    return store


def send(store, records):
    for (topic, partition), run in groupby(records, lambda record: record[:2]):
        _, _, keys, events = zip(*run, strict=True)
        store.apply(*events, keys=keys, partition=partition, topic=None if topic == "ratings" else topic)


def on_ratings_topic(*events):
    return [["ratings", 0, None, event] for event in events]


def later_records(name):
    """They edit, retract and erase much of what is stored, at times before, equal to and after its own."""
    chance = random.Random(7)
    old = Released(name).records
    if name == "rows":
        return later_row_changes(chance, old)
    events = []
    for *_, event in chance.sample([record for record in old if {"user", "review_id"} & record[3].keys()], 120):
        names = {field: event[field] for field in ("item", "user", "review_id", "id") if field in event}
        if event.get("action") == "erase_user" or str(names.get("id")).startswith("r"):
            continue
        change = chance.choice([{"rating": chance.randint(1, 5), "category": "b"}, {"action": "retract"}])
        if "action" in change and "review_id" in names and chance.random() < 0.5:
            names = {"review_id": names["review_id"]}
        elif "action" in change and str(names.get("user"))[0] != "u" and "review_id" not in names:
            continue  # a guest's retraction names no rating
        events.append(names | change | {"ts": event["ts"] + chance.choice([-1, 0, 0, 1, 1000])})
    events += [event for event in random_history(9, 80, reviews=0, rare=0.1) if not event.get("id", "").startswith("r")]
    events += [{"action": "erase_user", "user": "u5"}, {"action": "show", "item": "hidden", "ts": EPOCH_MS}]
    return on_ratings_topic(*events)


def later_row_changes(chance, old):
    records = [["commands", 0, None, {"action": "erase_user", "user": 2}]]
    for key in sorted(chance.sample(range(90), 40), key=lambda key: key % 3):
        row = {"item": f"i{chance.randrange(9)}", "user": chance.choice([0, 1, 2, 3]), "rating": chance.randint(1, 5)}
        envelope = {"op": "u", "after": row, "source": {"ts_ms": EPOCH_MS}}
        records.append(["ratings", key % 3, {"id": key}, chance.choice([row, envelope, None])])
    return [*records, ["commands", 0, None, {"action": "show", "item": "i2", "ts": EPOCH_MS}]]


def read(store):
    boards = {board: store.counts(board) for board in ("all", "genre:a", "genre:b", "genre:c")}
    return {board: items for board, items in boards.items() if items}, store.reader.hidden()


def check(store, expected):
    assert read(store) == expected
    assert audit(store.redis, quietly).differences == []
    for shard in store.redis.shards:
        names = [
            key.removeprefix(shard.prefix.encode()) for keys in store.redis.scan_keys(shard.prefix) for key in keys
        ]
        assert not [name for name in names if re.match(b"r:|owners:|anonymous|marks", name)]


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("way", ["migrate", "import"])
def test_later_events_find_the_ratings_also_after_another_export(own_redis, tmp_path, name, way):
    released = Released(name)
    if way == "migrate":
        store = migrated(released.restored(own_redis.url))
    else:
        store = imported(released, released.export, own_redis.url, redis={"shards": 4})
    export_to(tmp_path / "backup", store.redis, quietly)
    again = imported(released, tmp_path / "backup", own_redis.url, redis={"shards": 1})

    later = later_records(name)
    assert released.expected(later) != released.expected()
    for each in (store, again):
        check(each, released.expected())
        status = each.reader.status()
        rejected = 0 if name == "rows" else 1
        assert status.outcomes == {"rejected": rejected, "before_migration": len(released.records) - rejected}
        assert sum(status.offsets.values()) == status.records == len(released.records)
        send(each, later)
        check(each, released.expected(later))


@pytest.mark.parametrize(
    ("event", "counts"),
    [
        ({"action": "retract", "review_id": "unsigned"}, [0, 1, 1, 0, 0]),
        ({"item": "lone", "review_id": "unsigned", "user": "late", "rating": 5}, [0, 1, 1, 0, 1]),
        ({"action": "retract", "review_id": "signed"}, [0, 1, 1, 1, 0]),  # its id was not kept
        ({"item": "lone", "review_id": "signed", "rating": 5}, [0, 1, 1, 1, 1]),
        ({"item": "lone", "review_id": "signed", "user": "author", "rating": 5}, [0, 1, 0, 1, 1]),
        ({"action": "retract", "item": "lone", "review_id": "signed", "user": "author"}, [0, 1, 0, 1, 0]),
        ({"item": "lone", "user": "guest", "rating": 5}, [0, 1, 1, 1, 1]),  # a guest is now nobody
    ],
)
def test_what_finds_a_review_with_a_user_one_without_and_a_guests_rating(redis_url, event, counts):
    store = migrated(Released("latest").restored(redis_url))
    assert store.counts()["lone"] == [0, 1, 1, 1, 0]
    assert store.apply(event | {"ts": LATER_MS}).counts()["lone"] == counts


def test_a_retraction_by_review_id_alone_also_finds_it_once_another_item_has_that_id(redis_url):
    released = Released("latest")
    store = imported(released, released.export, redis_url, redis={"shards": 1})
    store.apply({"item": "other", "review_id": "unsigned", "rating": 1, "ts": EPOCH_MS})
    store.apply({"action": "retract", "review_id": "unsigned", "ts": LATER_MS})
    assert (store.counts()["lone"], "other" in store.counts()) == ([0, 1, 1, 0, 0], False)


def test_under_blend_a_user_retracts_a_trial_by_its_review_id(redis_url):
    store = migrated(Released("blend").restored(redis_url))
    store.apply({"action": "retract", "item": "lone", "user": "author", "review_id": "signed", "ts": LATER_MS})
    assert store.counts()["lone"] == [0, 1, 0, 1, 0]


def test_a_guest_who_is_a_user_again_can_be_erased(redis_url):
    store = migrated(Released("latest").restored(redis_url, input={"nobody": []}))
    assert store.apply({"action": "erase_user", "user": "guest"}).counts()["lone"] == [0, 0, 1, 1, 0]


@pytest.mark.parametrize("way", ["migrate", "import"])
def test_an_unfinished_erasure_is_finished_when_it_is_read_again(redis_url, way):
    released = Released("erasing")
    store = released.restored(redis_url)
    assert 5 < sum(map(sum, store.counts().values())) < 705
    store = migrated(store) if way == "migrate" else imported(released, released.export, redis_url)
    assert audit(store.redis, quietly).differences == []
    assert store.reader.offsets()["ratings:0"] == len(released.records)
    erasure = on_ratings_topic({"action": "erase_user", "user": "prolific"})
    send(store, erasure)
    check(store, released.expected(erasure))


@pytest.mark.parametrize("name", ["blend", "rows"])
def test_killed_before_any_write_it_is_named_can_be_read_and_goes_on(own_redis, at_write, name):
    released = Released(name)
    later = later_records(name)
    before = released.expected()
    after = released.expected(later)
    for number in count():
        store = released.restored(own_redis.url)
        snapshot = store.reader.snapshot("all")
        at_write(number, kill)
        with suppress(Killed):
            migrated(store)
            break
        assert (read(store), store.reader.snapshot("all")) == (before, snapshot)
        with pytest.raises(PunditError, match=r"format 1.*pundit migrate"):
            ensure_layout(store.redis)
        send(migrated(store), later)
        check(store, after)
        with store.redis() as client:
            client.flushall()
    assert number > 25


def test_another_migration_and_a_worker_may_overtake_it_at_any_write(own_redis, at_write):
    released = Released("latest")
    later = later_records("latest")
    after = released.expected(later)
    refusals = 0
    for number in count():
        store = released.restored(own_redis.url)
        overtaken = at_write(number, lambda store=store: send(migrated(store), later))
        try:
            migrated(store)
        except PunditError:
            refusals += 1
        if not overtaken:
            break
        ensure_layout(store.redis)
        check(store, after)
        assert store.reader.status().outcomes["before_migration"] == len(released.records) - 1
        send(store, on_ratings_topic({"action": "hide", "item": "hidden", "ts": EPOCH_MS - 1}))
        assert "hidden" not in store.reader.hidden()
        with store.redis() as client:
            client.flushall()
    assert 0 < refusals < number


def test_an_items_ratings_are_not_taken_for_none_before_the_migration(redis_url):
    store = Released("latest").restored(redis_url)
    item, counts = max(store.counts().items(), key=lambda each: sum(each[1]))
    with pytest.raises(PunditError, match=r"format 1.*pundit migrate"):
        family_ratings(store.redis, store.reader.layout(), [item])
    store = migrated(store)
    assert counts_of(family_ratings(store.redis, store.reader.layout(), [item])) == pytest.approx(counts)


def test_a_second_run_changes_nothing(redis_url):
    store = migrated(Released("rows").restored(redis_url))
    before = store.dump()
    assert (migrate(store.redis, store.reader.layout(), quietly), store.dump()) == (0, before)


@pytest.mark.parametrize("name", ["uneven_slices", "uneven_shards"])
def test_half_a_batch_is_left_for_the_released_worker_to_finish(own_redis, name):
    store = Released(name).restored(own_redis.url)
    with store.redis() as client:
        before = {key: client.dump(key) for key in client.scan_iter()}
        with pytest.raises(PunditError, match=r"middle of a batch.*worker of 0\.1\.0"):
            migrated(store)
        assert {key: client.dump(key) for key in client.scan_iter()} == before


def test_a_running_worker_and_other_settings_are_refused(redis_url):
    store = Released("blend").restored(redis_url, input={"repeats": "latest"})
    with pytest.raises(BadInput, match=r"input\.repeats blend"):
        migrated(store)
    store = Released("blend").restored(redis_url)
    beat(store.redis, WorkerStatus("host:7", time.time(), [], 0, 0, None))
    with pytest.raises(PunditError, match="host:7"):
        migrated(store)
    assert store.reader.layout().format == 1


def test_the_read_that_precedes_every_write_of_a_released_worker_fails_for_good(redis_url):
    store = migrated(Released("rows").restored(redis_url))
    with store.redis() as client:
        for shard in store.redis.shards:
            assert client.ttl(shard.prefix + "ahead") == -1
            with pytest.raises(ResponseError, match="WRONGTYPE"):
                client.hget(shard.prefix + "ahead", "ratings:0")


def test_on_a_cluster(tmp_path):
    with redis_cluster(tmp_path) as nodes:
        for name in KINDS:
            released = Released(name)
            store = migrated(released.restored(nodes[0].url, redis={"cluster": True}))
            send(store, later := later_records(name))
            check(store, released.expected(later))


def test_commands_and_the_dashboard_before_and_after_a_process_is_killed_halfway(make_service, own_redis):
    released = Released("latest")
    service = make_service(**released.tables).configure(redis={"url": own_redis.url})
    redis = service.reader.redis
    released.restore(redis)

    def shown():
        with serve_in_thread(service.settings) as port, urlopen(f"http://127.0.0.1:{port}/api/boards/all") as page:
            board = json.load(page)
        return service.json("top"), service.json("item", "i0"), service.json("status")["records"], board

    def refusals():
        return service.refusal(), service.pundit("audit").stderr, service.pundit("export", "backup").stderr

    before = shown()
    assert before[2] == len(released.records)
    assert all("is in format 1" in refusal for refusal in refusals())

    with redis() as client:
        # Retractions count for nothing, but make the last shard take long enough for the signal.
        retraction = struct.pack(">dHB", 0, 0, 255)
        fields = [random.Random(number).randbytes(12) + b"i0" for number in range(20_000)]
        client.hset(redis.shards[2].prefix + "r:zzz", mapping=dict.fromkeys(fields, retraction))
        command = [sys.executable, "-m", "stream_app", "migrate"]
        with subprocess.Popen(command, env=environment_for(service.settings), cwd=service.folder) as process:
            while process.poll() is None and not client.exists(redis.shards[1].format_1):
                time.sleep(0.001)
            process.kill()
    assert process.returncode == -signal.SIGKILL
    assert all("only partly migrated" in refusal for refusal in refusals())
    assert shown() == before

    assert service.json("migrate")["format"] == 2
    assert shown() == before
    assert audit(redis, quietly).differences == []
    assert service.counts() == released.expected()[0]["all"]
