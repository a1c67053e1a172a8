import gzip
import random
from pathlib import Path

import pytest

from stream_app.errors import BadInput, Outage, PunditError
from stream_app.store.backup.audit import audit
from stream_app.store.backup.exporting import export_to
from stream_app.store.backup.importing import import_from
from stream_app.store.layout import ensure_layout
from tests.harness import oracle
from tests.harness.history import random_history
from tests.harness.oracle import BOARDS, recount
from tests.harness.store import Store, quietly


@pytest.fixture
def store(redis_url):
    return Store(redis_url).apply(*({"item": f"i{n % 7}", "user": n + 1, "rating": 1 + n % 5} for n in range(1500)))


@pytest.fixture
def backup(store, tmp_path):
    export_to(tmp_path / "backup", store.redis, quietly)
    return tmp_path / "backup"


def test_audit_finds_a_changed_a_missing_and_an_invented_histogram(store):
    with store.redis() as client:
        key = store.redis.shards[0].counts + "all"
        client.hset(key, mapping={"i0": "[1,1,1,1,1]", "ghost": "[0,0,0,0,1]", "i2": "oops"})
        client.hdel(key, "i1")
    result = audit(store.redis, quietly)
    assert (result.ratings, [difference.item for difference in result.differences]) == (
        1500,
        ["ghost", "i0", "i1", "i2"],
    )


def test_an_audit_under_load_finds_no_false_difference_and_names_an_item_that_never_rests(redis_url):
    store = Store(redis_url).apply(*[{"item": "hot", "rating": 5}] * 20_000, {"item": "small", "rating": 1})
    result = audit(store.redis, lambda _: store.apply(*[{"item": item, "rating": 2} for item in ("hot", "small")] * 9))
    assert (result.differences, result.busy, result.histograms) == ([], ["hot"], 1)
    assert audit(store.redis, quietly).histograms == 2


@pytest.mark.parametrize("repeats", ["latest", "blend"])
@pytest.mark.parametrize(("seed", "before", "after"), [(1, 1, 4), (2, 3, 1), (3, 1, 1)])
def test_an_export_under_load_goes_on_under_another_shard_count(
    redis_url, tmp_path, monkeypatch, repeats, seed, before, after
):
    """Between any two of its reads, pages split, reviews gain users, and users are erased."""
    monkeypatch.setattr("stream_app.store.contents.PAGES_A_STEP", 2)
    source = {"boards": BOARDS, "repeats": repeats}
    events = oracle.random_history(seed, 3000, items=4, users=150, rare=0.02)
    old = Store(redis_url, input=source, redis={"shards": before}).apply(*events[:1200])
    chance = random.Random(seed)

    def ingest_goes_on(_):
        if batch := events[old.offsets[0] : min(old.offsets[0] + chance.randint(1, 150), 2800)]:
            old.apply(*batch)

    _, offsets = export_to(tmp_path / "backup", old.redis, ingest_goes_on)
    assert (offsets, old.offsets[0] > 1500) == ({"ratings:0": 1200}, True)

    new = Store(redis_url, claim=False, input=source, redis={"shards": after})
    import_from(tmp_path / "backup", new.redis, quietly)
    new.offsets[0] = new.reader.offsets()["ratings:0"]
    new.apply(*events[1200:])
    expected, hidden = recount(events, blend=repeats == "blend")
    assert ({board: new.counts(board) for board in expected}, new.reader.hidden()) == (expected, hidden)
    assert (new.reader.tallies()["records"], audit(new.redis, quietly).differences) == (3000, [])


def test_a_full_redis_can_be_exported_and_audited(own_redis, redis_url, tmp_path):
    full = Store(own_redis.url).apply({"item": "A", "rating": 5})
    with full.redis() as client:
        client.config_set("maxmemory", 1)
    assert audit(full.redis, quietly).ratings == 1
    export_to(tmp_path / "backup", full.redis, quietly)
    target = Store(redis_url, claim=False)
    import_from(tmp_path / "backup", target.redis, quietly)
    assert target.counts() == {"A": [0, 0, 0, 0, 1]}


def test_an_export_that_redis_lost_writes_under_leaves_no_file(store, tmp_path):
    def roll_back(_):
        with store.redis() as client:
            client.hset(store.redis.shards[0].offsets, "ratings:0", 10)

    with pytest.raises(Outage, match="lost writes"):
        export_to(tmp_path / "backup", store.redis, roll_back)
    assert list(tmp_path.iterdir()) == []


def test_an_export_is_for_its_owner_alone(backup):
    assert backup.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-20], lambda b: b[:200] + b"x" + b[201:], lambda b: gzip.compress(b"a,b")]
)
def test_a_damaged_export_is_refused_before_anything_is_written(redis_url, backup, damage):
    backup.write_bytes(damage(backup.read_bytes()))
    target = Store(redis_url, claim=False)
    with pytest.raises(BadInput, match="not a whole file"):
        import_from(backup, target.redis, quietly)
    assert target.dump() == b""


def test_import_refuses_a_namespace_in_use_and_another_scale(redis_url, store, backup):
    with pytest.raises(BadInput, match="is in use"):
        import_from(backup, store.redis, quietly)
    with pytest.raises(BadInput, match="scale 1:5:1, but the settings say 0:10:1"):
        import_from(backup, Store(redis_url, claim=False, scale={"min": 0, "max": 10}).redis, quietly)


def test_an_interrupted_import_keeps_workers_out_and_can_go_on(redis_url, store, backup):
    def interrupt(entries):
        if entries > 600:
            raise KeyboardInterrupt

    target = Store(redis_url, claim=False)
    with pytest.raises(KeyboardInterrupt):
        import_from(backup, target.redis, interrupt)
    with pytest.raises(PunditError, match="unfinished import"):
        ensure_layout(target.redis)
    import_from(backup, target.redis, quietly)
    ensure_layout(target.redis)
    assert target.counts() == store.counts()


def test_an_export_of_format_1_still_opens(redis_url):
    """Never write this file again: it stands for what a release has given to users."""
    target = Store(redis_url, claim=False, input={"boards": BOARDS, "repeats": "blend"})
    import_from(Path(__file__).with_name("format-1.export"), target.redis, quietly)
    events = list(random_history(1, 400))
    target.offsets[0] = 200
    target.apply(*events[200:])
    expected, hidden = recount(events, blend=True)
    assert ({board: target.counts(board) for board in expected}, target.reader.hidden()) == (expected, hidden)


@pytest.mark.parametrize("repeats", ["latest", "blend"])
def test_an_import_with_other_fixed_boards_and_more_levels_equals_a_replay(redis_url, tmp_path, repeats):
    events = list(random_history(2, 600))
    templates = [board for board in BOARDS if "{" in board]
    old = Store(redis_url, input={"boards": BOARDS, "repeats": repeats}).apply(*events[:400])
    export_to(tmp_path / "backup", old.redis, quietly)
    later = [event for event in events[400:] if "confidence" not in event] + [{"item": "top", "rating": 7}]

    new = Store(redis_url, claim=False, scale={"max": 7}, input={"boards": ["x", "y", *templates], "repeats": repeats})
    import_from(tmp_path / "backup", new.redis, quietly)
    new.offsets[0] = 400
    new.apply(*later)

    expected, _ = recount(events[:400] + later[:-1], blend=repeats == "blend")
    expected = {board: {item: [*row, 0, 0] for item, row in items.items()} for board, items in expected.items()}
    expected["x"] = expected["y"] = expected.pop("all") | {"top": [0, 0, 0, 0, 0, 0, 1]}
    assert {board: new.counts(board) for board in expected} == expected
    assert (new.counts("all"), audit(new.redis, quietly).differences) == (expected["x"], [])


@pytest.mark.parametrize("boards", [["all"], ["all", "g:{g}", "s:{s}"], ["g:{genre}"]])
def test_an_import_refuses_boards_that_the_stored_ratings_cannot_fill(redis_url, tmp_path, boards):
    export_to(tmp_path / "backup", Store(redis_url, input={"boards": ["all", "g:{g}"]}).redis, quietly)
    with pytest.raises(BadInput, match=r"input\.boards.*rebuild from Kafka"):
        import_from(tmp_path / "backup", Store(redis_url, claim=False, input={"boards": boards}).redis, quietly)


def test_an_export_that_redis_restarted_under_leaves_no_file(own_redis, tmp_path):
    """Its offsets may have caught up again by the end, while pages were read that lacked ratings."""
    store = Store(own_redis.url).apply({"item": "A", "rating": 5})

    def restart(_):
        with store.redis() as client:
            client.save()
        own_redis.child.kill()
        own_redis.start()
        own_redis.child.wait_until(lambda: not isinstance(outcome_of(store.reader.offsets), Outage))

    with pytest.raises(Outage, match="restarted or failed over"):
        export_to(tmp_path / "backup", store.redis, restart)
    assert not (tmp_path / "backup").exists()


def outcome_of(attempt):
    try:
        return attempt()
    except Outage as outage:
        return outage
