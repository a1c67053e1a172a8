import gzip
from pathlib import Path

import pytest

from stream_app.errors import BadInput, PunditError
from stream_app.store.audit import audit
from stream_app.store.backup import export_to, import_from
from stream_app.store.hold import ingest_held
from stream_app.store.layout import ensure_layout
from stream_app.store.writer import Outcome
from tests.harness.history import BOARDS, random_history, recount
from tests.harness.store import Store, quietly


@pytest.fixture
def store(redis_url):
    return Store(redis_url).apply(*({"item": f"i{n % 7}", "user": n, "rating": 1 + n % 5} for n in range(1500)))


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


def test_a_hold_lets_only_lagging_shards_move(redis_url):
    store = Store(redis_url, redis={"shards": 2})
    store.apply({"item": "A", "rating": 1})
    later = store.calls([{"item": "A", "rating": 2}])
    with ingest_held(store.redis) as (offsets, _):
        assert offsets == {"ratings:0": 1}
        assert [store.writer.apply(call) for call in later] == [Outcome.HELD] * 2
    assert [store.writer.apply(call) for call in later] == [Outcome.APPLIED] * 2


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
    assert (new.counts("all"), audit(new.redis, quietly).differences) == ({}, [])


@pytest.mark.parametrize("boards", [["all"], ["all", "g:{g}", "s:{s}"], ["g:rock", "g:{g}"]])
def test_an_import_refuses_boards_that_the_stored_ratings_cannot_fill(redis_url, tmp_path, boards):
    export_to(tmp_path / "backup", Store(redis_url, input={"boards": ["all", "g:{g}"]}).redis, quietly)
    with pytest.raises(BadInput, match=r"input\.boards.*rebuild from Kafka"):
        import_from(tmp_path / "backup", Store(redis_url, claim=False, input={"boards": boards}).redis, quietly)
