"""Seeded, bounded fuzzing of our own decoding. FUZZ_RECORDS=1000000 runs it for longer."""

import copy
import os
import random
from contextlib import suppress

import pytest

from stream_app import limits
from stream_app.cli.file_options import FileOptions
from stream_app.errors import BadInput
from stream_app.inputs.changes import WHOLE
from stream_app.inputs.decoder import Decoder
from stream_app.inputs.files import read_events, read_histograms
from tests.inputs.records import STAMP, encoded, record, settings
from tests.inputs.test_avro import DATUM, REVIEW
from tests.inputs.test_formats import ATTRIBUTES, KEY, envelope, headers, wrapped

RECORDS = int(os.environ.get("FUZZ_RECORDS", "4000"))
PLAIN = {"item": "A", "user": "u1", "rating": 4, "ts": STAMP}
RICH = {"asin": "A", "id": 3, "confidence": [0, 1, 1, 0, 0], "action": "rate", "m": {"g": "x"}, "ok": True, "at": 5}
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
@pytest.mark.parametrize("form", ["json", "debezium", "cloudevents", "avro"])
def test_no_record_crashes_or_depends_on_its_neighbours(registry, form, fancy):
    rng, framed = random.Random(f"{form}{fancy}"), registry.framed(1, REVIEW, DATUM)
    seeds = {
        "json": [PLAIN, PLAIN, RICH],
        "debezium": [envelope("c", PLAIN), wrapped(envelope("u", RICH)), wrapped(PLAIN | {"rating": "BA=="}, DECIMAL)],
        "cloudevents": [ATTRIBUTES | {"data": PLAIN}, ATTRIBUTES | {"data_base64": "e30="}, PLAIN, RICH],
        "avro": [framed[5:]],
    }[form]
    records = []
    for offset in range(RECORDS):
        value = framed[:5] * (form == "avro") + mutated(rng.choice(seeds), rng)
        sent = tuple((name, mutated(text, rng)) for name, text in headers(ATTRIBUTES) * (offset % 2))
        timestamp = rng.choice([STAMP * 1000] * 9 + [None, -1, 2**62])
        key = mutated(rng.choice([KEY, wrapped(KEY)]), rng)
        records.append(record(value, key, headers=sent, timestamp=timestamp, offset=offset))
    configured = settings(
        format=form, registry={"url": registry.url} if form == "avro" else {}, **FANCY if fancy else {}
    )

    decoder = Decoder(configured, "ratings")
    decoded = decoder.decode(records, 0)
    assert len(decoded.changes) > RECORDS / 20 < len(decoded.rejects)
    assert all(len(reject.message.encode()) < 300 for reject in decoded.rejects)
    for change in decoded.changes:
        texts = [change.item, change.user or "", change.id or "", *change.boards]
        assert all(len(text.encode()) <= limits.ID_BYTES for text in texts)
        assert abs(change.ts) < 2**53
        assert change.score in range(5) or sum(change.score) == WHOLE

    rng.shuffle(records)
    again = decoder.decode(records, 0)
    assert sorted(again.changes, key=lambda change: change.offset) == decoded.changes
    assert {(r.record.offset, r.message) for r in again.rejects} == {
        (r.record.offset, r.message) for r in decoded.rejects
    }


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
            assert not Decoder(settings(boards=configured.input.boards), "ratings").decode(sent, 0).rejects
