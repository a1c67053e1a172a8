"""Debezium and CloudEvents, in the shapes that their documentation gives."""

from datetime import datetime

import pytest
from cloudevents.core.bindings.kafka import to_binary_event, to_structured_event
from cloudevents.core.v1.event import CloudEvent

from tests.inputs.records import STAMP, change_of, decode, encoded, rated, record, reject_of

ROW = {"id": 7, "user": "u1", "item": "A", "rating": 5}
KEY, NAME, TS = {"id": 7}, b'{"id":7}', (STAMP - 9) * 10**6
HALF_STARS = {"min": 0.5, "step": 0.5}


def envelope(op, after, before=None):
    return {
        "before": before,
        "after": after,
        "source": {"ts_ms": TS // 1000, "lsn": 1},
        "op": op,
        "ts_ms": STAMP * 1000,
    }


def wrapped(payload, *columns):
    return {"schema": {"type": "struct", "fields": list(columns)}, "payload": payload}


def debezium(value, key=KEY, **source):
    return change_of(record(value, key), format="debezium", **source)


RATED = rated("A", 4, user="u1", row=NAME)
RETRACTED = {"outcome": "retracted", "action": "retract", "row": NAME}


@pytest.mark.parametrize("op", "cru")
def test_a_row_is_a_rating_with_or_without_schemas(op):
    expected = RATED | {"ts": TS} if op == "c" else RATED
    assert debezium(envelope(op, ROW)) == expected
    assert debezium(wrapped(envelope(op, ROW)), wrapped(KEY)) == expected
    assert debezium(envelope(op, ROW | {"action": "x", "date": "x", "timestamp": "x", "review_id": []})) == expected


def test_a_composite_key_is_one_name_in_any_order():
    assert debezium(None, {"a": 1, "b": "x"})["row"] == debezium(None, b'{"b": "x", "a": 1}')["row"]
    assert debezium(None, b"Struct{id=7}")["row"] == b"Struct{id=7}"


def test_what_takes_a_rating_away():
    assert debezium(envelope("d", None, before=KEY)) == RETRACTED
    assert debezium(envelope("u", ROW | {"rating": None})) == RETRACTED | {"outcome": "unrated"}
    spam = debezium(envelope("u", {"id": 7, "status": "spam"}), filter={"status": "ok"})
    assert spam == RETRACTED | {"outcome": "filtered"}


def test_a_message_changes_no_row():
    assert debezium(envelope("m", None), None) == {"outcome": "ignored"}


def test_a_rows_time_is_its_column_else_that_of_its_insert():
    dated = ROW | {"date": "2001-09-09T01:46:40Z"}
    for value in (envelope("c", dated), envelope("r", dated), envelope("u", dated | {"rating": None}), dated):
        assert debezium(value)["ts"] == 10**15
    assert debezium(envelope("u", dated), filter={"live": True})["ts"] == 10**15
    assert debezium(envelope("c", ROW), filter={"live": True})["ts"] == TS
    assert debezium(ROW | {"__op": "c"})["ts"] == STAMP * 10**6
    assert debezium(ROW | {"date": 90_000}) == RATED  # in the year 2216
    assert debezium(ROW | {"date": 365})["ts"] == 365 * 86_400 * 10**6  # days, with no schema to say so


@pytest.mark.parametrize(
    "columns", [{"date": "soon"}, {"date": "01/02/2023"}, {"date": "2200-01-01"}, {"date": 5, "timestamp": 5}]
)
def test_an_unusable_time_column_rejects_a_row_only_if_a_template_needs_it(columns):
    assert debezium(envelope("u", ROW | columns)) == RATED
    assert debezium(envelope("c", ROW | columns))["ts"] == TS
    assert reject_of(record(envelope("u", ROW | columns), KEY), format="debezium", boards=["{ts:%Y}"])


def test_a_schema_may_change_within_a_batch():
    def scaled(scale):
        decimal = {"name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": scale}, "field": "rating"}
        return wrapped(ROW | {"rating": "Hg==" if scale == "1" else "AcI="}, decimal)  # 30 or 450

    values = [scaled("1"), scaled("1"), scaled("2"), None, ROW, scaled("2"), scaled("1")]
    changes = decode(*(record(value, wrapped(KEY)) for value in values), format="debezium", scale=HALF_STARS)
    assert [change.get("level") for change in changes] == [5, 5, 8, None, 9, 8, 5]
    assert {change["row"] for change in changes} == {NAME}


@pytest.mark.parametrize("value", [None, b"null", {"schema": None, "payload": None}, KEY | {"__deleted": "true"}])
def test_a_tombstone_or_flattened_delete_retracts_the_row(value):
    assert debezium(value) == RETRACTED


def test_a_flattened_row_may_have_an_envelopes_names():
    row = ROW | {"source": "web", "op": "x", "__deleted": "false", "__source_ts_ms": 5}
    assert debezium(row) == debezium(wrapped(row)) == RATED


def test_decimals():
    decimal = {"name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}, "field": "rating"}
    row = ROW | {"rating": "AcI="}  # 450
    for value in (
        wrapped(envelope("c", row), {"field": "after", "fields": [decimal]}),
        wrapped(row, decimal),
        envelope("c", ROW | {"rating": {"scale": 1, "value": "LQ=="}}),
        envelope("c", ROW | {"rating": "4.50"}),
    ):
        assert debezium(value, scale=HALF_STARS)["level"] == 8
    assert "decimal.handling.mode" in reject_of(record(envelope("c", row), KEY), format="debezium").message


def test_a_time_template_takes_the_rows_own_time():
    boards, day = ["{ts:%Y-%m}"], {"name": "io.debezium.time.Date", "field": "date"}
    old = debezium(envelope("r", ROW | {"timestamp": "2001-02-03"}), boards=boards)
    assert (old["boards"], old["ts"]) == ("2001-02", 981158400 * 10**6)
    assert debezium(envelope("r", ROW), boards=boards)["boards"] == "2023-11"
    assert debezium(wrapped(ROW | {"date": 365}, day), boards=boards)["boards"] == "1971-01"
    assert debezium(ROW | {"date": 19787}, boards=boards)["boards"] == "2024-03"  # days, with no schema to say so


def test_an_id_from_a_numeric_column():
    assert debezium(ROW | {"item": {"scale": 0, "value": "Bw=="}})["item"] == "7"


@pytest.mark.parametrize(
    ("value", "key", "cause"),
    [
        (envelope("c", ROW), None, "primary key"),
        (envelope("t", None), None, "truncate"),
        (envelope("c", "{}"), KEY, "no row"),
        (envelope("c", ROW) | {"source": {"ts_ms": (STAMP + 90_000) * 1000}}, KEY, "future"),
    ],
)
def test_bad_change_events(value, key, cause):
    assert cause in reject_of(record(value, key), format="debezium").message


ATTRIBUTES = {"specversion": "1.0", "type": "rated", "source": "/shop", "id": "e1", "time": "2023-11-14T22:13:11Z"}
DATA = {"item": "A", "stars": 5}


def headers(attributes):
    return tuple((f"ce_{name}", value.encode()) for name, value in attributes.items())


def by_the_sdk(to_message, data):
    message = to_message(CloudEvent(ATTRIBUTES | {"time": datetime.fromisoformat(ATTRIBUTES["time"])}, data))
    return record(message.value, message.key, headers=tuple(message.headers.items()))


@pytest.mark.parametrize(
    "event",
    [
        by_the_sdk(to_structured_event, DATA),
        by_the_sdk(to_structured_event, encoded(DATA)),  # as data_base64
        by_the_sdk(to_binary_event, DATA),
        record(ATTRIBUTES | {"data": DATA}),
        record(DATA, headers=(*headers(ATTRIBUTES), ("content-type", b"application/json"), ("trace", None))),
        record(
            ATTRIBUTES | {"data": DATA},
            headers=(*headers(ATTRIBUTES), ("content-type", b"Application/CloudEvents+json; charset=UTF-8")),
        ),
    ],
)
def test_a_cloudevent_gives_its_time_and_id(event):
    assert change_of(event, format="cloudevents") == rated("A", 4, id="/shop e1", ts=TS)


def test_what_the_data_says_comes_before_the_attributes():
    event = ATTRIBUTES | {"data": DATA | {"review_id": "r1", "ts": 5}}
    assert change_of(event, format="cloudevents") == rated("A", 4, review_id="r1", ts=5 * 10**6)


def test_settings_reach_a_cloudevents_attributes():
    source = {"fields": {"item": "ce_subject", "action": "ce_type"}, "actions": {"banned": "hide"}}
    attributes = ATTRIBUTES | {"type": "banned", "subject": "A"}
    for event in (record(attributes), record(None, headers=headers(attributes))):
        assert change_of(event, format="cloudevents", **source) == {
            "outcome": "hidden",
            "action": "hide",
            "item": "A",
            "ts": TS,
        }


def test_a_cloudevents_own_id_names_no_rating_to_retract():
    event = ATTRIBUTES | {"data": {"action": "retract", "item": "A"}}
    assert reject_of(event, format="cloudevents").reason == "missing_field"


def test_a_bare_event_is_not_a_cloudevent():
    assert "input.format" in reject_of(DATA, format="cloudevents").message
