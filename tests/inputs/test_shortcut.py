"""A decoder that has learned a topic's keys must give what the mapper alone would."""

import random

import pytest

from stream_app.inputs.decoder import Decoder
from tests.inputs.records import STAMP, encoded, record, settings
from tests.inputs.test_formats import ATTRIBUTES, KEY, envelope, headers, wrapped
from tests.inputs.test_fuzz import DECIMAL, PLAIN, RECORDS, mutated

USUAL = {"asin": "A", "reviewerID": 7, "overall": 4.0, "ts": STAMP, "date": "2020-01-02", "review_id": "r", "text": "é"}
BUSY = PLAIN | {"action": "Rate", "confidence": None, "status": "ok", "gone": None, "tags": [{"a": 1.5}]}
ROW = {"id": 7, "product_id": "A", "user_id": "u", "stars": 4, "status": "ok", "gone": None}
FILTER = {"filter": {"status": ["ok", 1], "gone": {"is_null": True}}, "unrated": [0, "x"]}
BOARDS = {"boards": ["s:{Status}:{item}", "{ts:%Y-%m-%d %H}", "{at:%Y}", "{gone}"]}
TYPED = {"fields": {"item": "ce_subject", "action": "ce_type"}, "actions": {"rated": "rate"}}
CLOUD, ROWS = {"format": "cloudevents"}, {"format": "debezium"}
SUBJECT, DATA = ATTRIBUTES | {"subject": "A"}, {"user": "u", "stars": 3, "id": 1, "ts": STAMP}

CASES = {  # the value, its CloudEvents headers, and the settings
    "own": (PLAIN, {}, {}),
    "blend": (PLAIN, {}, {"repeats": "blend"}),
    "usual names": (USUAL, {}, {}),
    "mapped": (USUAL, {}, {"fields": {"item": "TEXT", "user": "", "ts": "date"}}),
    "filter": (BUSY, {}, FILTER),
    "boards": (BUSY | {"at": "2020-01-02"}, {}, BOARDS),
    "boards of rows": (envelope("r", ROW | {"date": 19787}), {}, ROWS | BOARDS),
    "boards of flattened rows": (ROW, {}, ROWS | BOARDS),
    "structured": (ATTRIBUTES | {"data": PLAIN, "trace": {"a": 1}}, {}, CLOUD),
    "structured subject": (SUBJECT | {"data": DATA}, {}, CLOUD | TYPED),
    "binary": (PLAIN, ATTRIBUTES, CLOUD),
    "binary subject": (DATA, SUBJECT, CLOUD | TYPED),
    "envelope": (envelope("c", ROW), {}, ROWS | FILTER),
    "flattened": (ROW | {"__deleted": "false", "__op": "c"}, {}, ROWS),
    "schemas": (wrapped(envelope("u", ROW)), {}, ROWS),
    "decimal": (wrapped(PLAIN | {"rating": "BA=="}, DECIMAL), {}, ROWS),
}


def outcome(decoded):
    return decoded.changes, decoded.boards_skipped, [(reject.reason, reject.message) for reject in decoded.rejects]


@pytest.mark.parametrize("case", CASES)
def test_either_road_gives_one_result(case):
    (value, attributes, source), rng = CASES[case], random.Random(case)
    configured, usual = settings(**source), record(value, KEY, headers=headers(attributes))
    taught, mapped = Decoder(configured, "ratings"), []
    long_road = taught.mapper.change
    taught.mapper.change = lambda *arguments: mapped.append(1) or long_road(*arguments)
    first = taught.decode([usual], 0)
    assert outcome(taught.decode([usual] * 3, 0)) == (first.changes * 3, first.boards_skipped * 3, [])
    assert len(mapped) == 1

    for _ in range(RECORDS // 4):
        sent = tuple((name, mutated(text, rng)) for name, text in usual.headers if rng.random() < 0.95)
        key = mutated(wrapped(KEY), rng) if rng.random() < 0.2 else encoded(KEY)
        timestamp = rng.choice([STAMP * 1000] * 9 + [None, 1, 2**62])
        odd = [record(mutated(value, rng), key, headers=sent, timestamp=timestamp)]
        assert outcome(taught.decode(odd, 0)) == outcome(Decoder(configured, "ratings").decode(odd, 0)), odd


@pytest.mark.parametrize("seed", range(5))
def test_events_with_any_of_the_keys_are_read_by_their_own(seed):
    rng, configured = random.Random(seed), settings(filter={"gone": {"is_null": True}})
    pool = {"item": "A", "asin": "B", "parent_asin": "C", "rating": 1, "stars": 2, "user": "u", "User": "v", "id": 1}
    pool |= {"review_id": 2, "ts": STAMP, "date": "2020-01-02", "timestamp": 5, "GONE": 1, "gone": None, 'a"b': 0}
    taught = Decoder(configured, "ratings")
    for _ in range(600):
        event = [record({key: value for key, value in pool.items() if rng.random() < 0.45})]
        assert outcome(taught.decode(event, 0)) == outcome(Decoder(configured, "ratings").decode(event, 0)), event
