"""Seeded, bounded fuzzing of our own decoding. FUZZ_RECORDS=1000000 runs it for longer."""

import copy
import json
import os
import random
from contextlib import suppress

import pytest

from stream_app import limits
from stream_app.changes import WHOLE
from stream_app.cli.file_options import FileOptions
from stream_app.cli.reading import read_events, read_histograms
from stream_app.errors import BadInput
from stream_app.inputs.decoder import Decoder
from tests.inputs.records import STAMP, encoded, record, rows_of, settings
from tests.inputs.test_formats import ATTRIBUTES, KEY, envelope, headers, wrapped
from tests.inputs.test_registry import REVIEWS, written

RECORDS = int(os.environ.get("FUZZ_RECORDS", "4000"))
PLAIN = {"item": "A", "user": "u1", "rating": 4, "ts": STAMP}
RICH = {
    "asin": "A",
    "id": 3,
    "review_id": "r",
    "confidence": [0, 1, 1, 0, 0],
    "action": "rate",
    "m": {"g": "x"},
    "ok": True,
    "at": 5,
}
DECIMAL = {"name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "0"}, "field": "rating"}
FANCY = {"boards": ["all", "g:{m.g}", "{at:%Y-%H}", "{ts:%Y}"], "filter": {"ok": [True, ""]}, "unrated": [0]}
ODD = [
    *(None, True, False, 0, 1, -1, 5, 4.5, -0.0, 1e-320, 1e308, 2**53, 2**63, -(2**63), 10**400, float("nan")),
    *("", " ", "4", "\0", "\ud800", "é" * 300, "x" * 600, "٣", "1e99", "9" * 5000, "1,", "hide", "retract", "d"),
    *("erase_user", "announce", "9999-12-31T23:59:59-23:59", "0001-01-01", "1/2/3", "31 Feb 2020", "1.2.99 25:00"),
    *(
        [],
        {},
        [[]],
        [2023, 11, 14, 22, 13],
        [10**30, 1, 1],
        {"seconds": 10**30, "nanos": 0},
        '{"g": NaN}',
        '{"g": ',
        "__debezium_unavailable_value",
        [1, 2, 3, 4, 5],
        [1e199, 1e-320, 0, 0, 0],
        {"scale": 10**9, "value": "AA=="},
        {"scale": 1, "value": "é"},
    ),
]


def mutated_value(value, rng):
    value = copy.deepcopy(value)
    for _ in range(rng.randint(0, 2)):
        holder, key = None, None
        inner = value
        while isinstance(inner, dict | list) and inner and (holder is None or rng.random() < 0.8):
            holder, key = inner, rng.choice(list(inner) if isinstance(inner, dict) else range(len(inner)))
            inner = holder[key]
        if holder is not None and rng.random() < 0.2:
            del holder[key]
        elif holder is not None:
            holder[key] = copy.deepcopy(rng.choice(ODD))
    return value


def mutated_bytes(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data) + 1)
        data[at : at + rng.randint(0, 3)] = rng.choice(
            [b"", rng.randbytes(2), b'"', b",", b"\n", b"[" * 2000, b"\xff" * 9]
        )
    return bytes(data)


def mutated(value, rng):
    data = value if isinstance(value, bytes) else encoded(mutated_value(value, rng))
    return mutated_bytes(data, rng) if rng.random() < 0.3 else data


@pytest.mark.parametrize("fancy", [False, True])
@pytest.mark.parametrize("form", ["json", "debezium", "cloudevents", "avro", "protobuf"])
def test_no_record_crashes_or_depends_on_its_neighbours(registry, form, fancy):
    rng = random.Random(f"{form}{fancy}")
    has_schema = form in ("avro", "protobuf")
    framed = written(registry, form, *REVIEWS[form]).value if has_schema else b""
    seeds = {
        "json": [PLAIN, PLAIN, RICH],
        "debezium": [envelope("c", PLAIN), wrapped(envelope("u", RICH)), wrapped(PLAIN | {"rating": "BA=="}, DECIMAL)],
        "cloudevents": [ATTRIBUTES | {"data": PLAIN}, ATTRIBUTES | {"data_base64": "e30="}, PLAIN, RICH],
    }.get(form, [framed[5:]])
    records = []
    for offset in range(RECORDS):
        value = framed[:5] + mutated(rng.choice(seeds), rng)
        sent = tuple((name, mutated(text, rng)) for name, text in headers(ATTRIBUTES) * (offset % 2))
        timestamp = rng.choice([STAMP * 1000] * 9 + [None, -1, 2**62])
        key = mutated(rng.choice([KEY, wrapped(KEY)]), rng)
        records.append(record(value, key, headers=sent, timestamp=timestamp, offset=offset))
    configured = settings(format=form, registry={"url": registry.url} if has_schema else {}, **FANCY if fancy else {})

    decoder = Decoder(configured, "ratings")
    changes = rows_of(decoder, records)
    rejects = [change for change in changes if change["outcome"] == "rejected"]
    assert RECORDS / 20 < len(rejects) < RECORDS * 19 / 20
    assert all(len(reject["message"].encode()) < 300 for reject in rejects)
    for change in changes:
        texts = [change.get(name, "") for name in ("item", "user", "review_id", "id")]
        assert all(len(text.encode()) <= limits.ID_BYTES for text in [*texts, *change.get("boards", "").split("\0")])
        assert abs(change.get("ts", 0)) < 2**53
        if change.get("action") == "rate":
            assert change.get("level") in range(5) or sum(json.loads(change["shares"])) == WHOLE

    assert rows_of(decoder, records[::-1]) == changes[::-1]
    # Alone, a record's columns each have one type, which Polars reads.
    assert [rows_of(decoder, [alone])[0] for alone in records[::20]] == changes[::20]


def test_events_with_any_of_the_keys_are_read_by_their_own():
    rng = random.Random(0)
    pool = {"item": "A", "asin": "B", "parent_asin": "C", "rating": 1, "stars": 2, "user": "u", "User": "v", "id": 1}
    pool |= {"review_id": 2, "ts": STAMP, "date": "2020-01-02", "timestamp": 5, "GONE": 1, "gone": None, 'a"b': 0}
    records = [record({key: value for key, value in pool.items() if rng.random() < 0.45}) for _ in range(300)]
    decoder = Decoder(settings(filter={"gone": {"is_null": True}}), "ratings")
    changes = rows_of(decoder, records)
    assert changes == [rows_of(decoder, [alone])[0] for alone in records]
    assert {change["outcome"] for change in changes} == {"rated", "filtered", "rejected"}


def test_no_file_crashes(tmp_path):
    rng, path = random.Random(1), tmp_path / "ratings"
    rows = [["item", "user", "rating", "ts", "action", "m.g", "at", "ok"], ["A", "u1", 4, STAMP, "", "x", 5, "true"]]
    for _ in range(RECORDS // 20):
        table = [rows[0], *([rng.choice([cell] * 9 + [rng.choice(ODD)]) for cell in rows[1]] for _ in range(4))]
        separator = rng.choice([",", ";", "\t", "::"])
        data = "\n".join(separator.join(map(str, row)) for row in table).encode(errors="replace")
        path.write_bytes(mutated_bytes(data, rng) if rng.random() < 0.4 else data)
        configured, options = settings(**rng.choice([{}, FANCY, {"repeats": "blend"}])), FileOptions(skip_bad=True)
        with suppress(BadInput):
            assert read_histograms(path, configured, options).counts.sum() <= 8
            sent = [
                record(value, timestamp=None) for chunk in read_events(path, configured, options) for _, value in chunk
            ]
            changes = rows_of(Decoder(settings(boards=configured.input.boards), "ratings"), sent)
            assert all("action" in change for change in changes)
