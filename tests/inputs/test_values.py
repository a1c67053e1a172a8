"""Times, ids and JSON as real producers write them."""

import json
from base64 import b64encode

import polars as pl
import pytest

from stream_app.cli.file_options import FileOptions
from stream_app.cli.reading import read_histograms
from stream_app.inputs.unavailable import is_unavailable
from tests.inputs.records import STAMP, change_of, decode, encoded, rated, record, reject_of, settings
from tests.inputs.test_formats import ATTRIBUTES, KEY, RATED, RETRACTED, ROW, debezium, envelope, wrapped

A5 = {"item": "A", "rating": 5}
DAY = {"year": 2023, "month": 11, "day": 14}
# What each printed for the instant 1700000000.25: OpenJDK 17, Jackson 2.19, Gson 2.11 and Go 1.26
EXACT = [
    *("2023-11-14T22:13:20.250Z", "2023-11-14T22:13:20.250", "2023-11-14 22:13:20.25"),
    *("2023-11-14T23:13:20.250+01:00[Europe/Paris]", "2023-11-14T22:13:20.250Z[UTC]"),
    *(1700000000.250000000, 1700000000250, [2023, 11, 14, 22, 13, 20, 250000000]),
    {"seconds": 1700000000, "nanos": 250000000},
    {"date": DAY, "time": {"hour": 22, "minute": 13, "second": 20, "nano": 250000000}},
    {
        "dateTime": {"date": DAY, "time": {"hour": 23, "minute": 13, "second": 20, "nano": 250000000}},
        "offset": {"totalSeconds": 3600},
        "zone": {"id": "Europe/Paris"},
    },
    *("2023-11-14 22:13:20.25 +0000 UTC", "2023-11-14 23:13:20.25 +0100 CET", "2023-11-14 19:13:20.25 -0300 -03"),
    *("2023-11-14T19:13:20.25-03:00", {"Time": "2023-11-14T22:13:20.25Z", "Valid": True}, 1700000000250000000),
]
TO_THE_SECOND = [
    *("Tue Nov 14 22:13:20 UTC 2023", "Tue Nov 14 23:13:20 CET 2023", "Tue Nov 14 14:13:20 PST 2023"),
    *("Tue Nov 14 19:13:20 BRT 2023", "Tue Nov 14 19:13:20 -03 2023", "Nov 14, 2023, 10:13:20 PM"),
    *("2023/11/14 5:13:20 PM EST", "Tue, 14 Nov 2023 14:13:20 PST"),
]
GO_ZERO = [
    *("0001-01-01T00:00:00Z", "0001-01-01 00:00:00 +0000 UTC", "Mon Jan  1 00:00:00 UTC 0001"),
    *({"Time": "0001-01-01T00:00:00Z", "Valid": False}, -62135596800, -62135596800000, -6795364578871345152),
]
TIMES = [
    *((ts, STAMP * 10**6 + 250_000) for ts in EXACT),
    *((ts, STAMP * 10**6) for ts in TO_THE_SECOND),
    ("2023-11-14 22:13:20.468700451 +0000 UTC m=+0.000063967", STAMP * 10**6 + 468_700),
    ([2023, 11, 14, 22, 13], (STAMP - 20) * 10**6),
    *((day, 1699920000 * 10**6) for day in ([2023, 11, 14], DAY)),
    *((zero, (STAMP + 5) * 10**6) for zero in GO_ZERO),  # the record's own
]


def test_times_of_java_and_go_alone_together_and_as_text():
    expected = [ts for _, ts in TIMES]
    for spelled in (lambda ts: ts, lambda ts: ts if isinstance(ts, str) else json.dumps(ts)):
        records = [record(A5 | {"ts": spelled(ts)}, timestamp=(STAMP + 5) * 1000) for ts, _ in TIMES]
        assert [change.get("ts") for change in decode(*records)] == expected
        assert [change_of(each)["ts"] for each in records] == expected


def test_unix_times_in_mixed_units():
    changes = decode(*(A5 | {"ts": ts} for ts in (STAMP, STAMP * 10**3, STAMP * 10**6, STAMP * 10**9 + 999)))
    assert [change["ts"] for change in changes] == [STAMP * 10**6] * 4


def test_gos_zero_time_leaves_a_cloudevent_its_own():
    assert change_of(ATTRIBUTES | {"data": A5 | {"ts": GO_ZERO[0]}}, format="cloudevents")["ts"] == (STAMP - 9) * 10**6


@pytest.mark.parametrize("ts", ["{oops", "[2023, 11]", [2023, 13, 1], [2023, 11, 14, "x"], {"seconds": 10**30}])
def test_what_only_resembles_a_time(ts):
    assert reject_of(A5 | {"ts": ts}).reason == "bad_time"


@pytest.mark.parametrize("zero", GO_ZERO)
def test_a_row_that_go_never_updated_has_the_time_of_its_creation(zero):
    assert change_of(A5 | {"CreatedAt": 5, "UpdatedAt": zero})["ts"] == 5 * 10**6


def test_a_zone_with_several_meanings_is_not_guessed():
    assert reject_of(A5 | {"ts": "Wed Nov 15 03:43:20 IST 2023"}).reason == "ambiguous"


def test_gos_zero_time_is_null_to_a_filter():
    events = [A5 | {"deleted_at": ts} for ts in ("0001-01-01T00:00:00Z", "2023-11-14T22:13:20Z")]
    assert [c["outcome"] for c in decode(*events, filter={"deleted_at": {"is_null": True}})] == ["rated", "filtered"]


@pytest.mark.parametrize("id", [2**53 + 1, 2**64 + 1, 10**37 + 1])
def test_large_ids_stay_exact(id):
    unscaled = b64encode(id.to_bytes(17)).decode()
    decimal = {"name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "0"}, "field": "item"}
    assert change_of(A5 | {"item": id})["item"] == str(id)
    assert debezium(ROW | {"item": {"scale": 0, "value": unscaled}})["item"] == str(id)
    assert debezium(wrapped(ROW | {"item": unscaled}, decimal))["item"] == str(id)
    assert "too large to be exact" in reject_of(A5 | {"item": float(id)}).message


@pytest.mark.parametrize("odd", [b"NaN", b"-Infinity", b"1e999", b'"cut \\ud83d"', b'["\\\\ud83d\\ude00"]'])
def test_a_field_that_nobody_reads_rejects_nothing(odd):
    def with_odd(document):
        return encoded(document).replace(b'"odd"', odd)

    row = ROW | {"price": "odd"}
    expected = change_of(ROW | {"ts": 5})
    assert change_of(with_odd(row | {"ts": 5})) == expected
    assert change_of(with_odd(ATTRIBUTES | {"data": row | {"ts": 5}}), format="cloudevents") == expected
    assert debezium(with_odd(envelope("u", row))) == RATED


def test_such_values_in_fields_that_are_read():
    nan = float("nan")
    assert change_of(A5 | {"item": "NaN 😀\\ud83d", "user": nan, "ts": nan}) == rated(
        "NaN 😀\\ud83d", 4, ts=STAMP * 10**6
    )
    assert reject_of(A5 | {"rating": nan}).reason == "missing_field"
    assert reject_of(A5 | {"rating": float("inf")}).reason == "bad_rating"
    assert reject_of(A5 | {"item": float("inf")}).reason == "bad_id"


def test_paths_lead_into_json_in_text():
    body = json.dumps({"sku": "A", "scores": "[4, 5]", "more": json.dumps({"genre": "war"})})
    source = {"fields": {"item": "Message.sku", "rating": "Message.scores.1"}, "boards": ["g:{Message.more.genre}"]}
    assert change_of({"Message": body}, **source) == rated("A", 4, boards="g:war", ts=STAMP * 10**6)
    assert change_of(json.dumps(A5)) == change_of(A5)  # encoded twice


def test_broken_json_in_text_is_not_taken_for_a_failed_filter():
    events = [A5 | {"moderation": text} for text in ('{"spam": false}', "{'spam': False}", "[removed]", "", None)]
    outcomes = [change["outcome"] for change in decode(*events, filter={"moderation.spam": False})]
    assert outcomes == ["rated", "rejected", "filtered", "filtered", "filtered"]


@pytest.mark.parametrize("form", ["lines", "array", "wrapped", "csv", "parquet"])
def test_a_file_agrees_with_a_topic(tmp_path, form):
    given = [
        ("u1", 4, "1700000000000000000", '{"spam": false}'),
        ("u1", 1, "[2021, 5, 4, 12, 30]", '{"spam": false}'),
        ("u2", 2, "0001-01-01T00:00:00Z", '{"spam": false}'),
        ("u3", 5, "Tue Nov 14 23:13:20 CET 2023", '{"spam": true}'),
    ]
    same = {"item": 2**53 + 1, "price": float("nan")}
    rows = [same | dict(zip(("user", "rating", "ts", "moderation"), row, strict=True)) for row in given]
    path = tmp_path / "ratings"
    if form in ("csv", "parquet"):
        getattr(pl.DataFrame(rows), f"write_{form}")(path)
    else:
        documents = {"lines": rows, "array": [rows], "wrapped": [{"reviews": rows}]}[form]
        path.write_text("\n".join(map(json.dumps, documents)))
    source = {"filter": {"moderation.spam": False}}
    found = read_histograms(path, settings(**source), FileOptions())
    assert (list(found.items), found.counts.tolist()) == (["9007199254740993"], [[0, 1, 0, 1, 0]])
    assert [change["outcome"] for change in decode(*rows, **source)] == ["rated", "rated", "rated", "filtered"]


PLACEHOLDER = "__debezium_unavailable_value"


@pytest.mark.parametrize(
    ("column", "source"),
    [
        (PLACEHOLDER, {"boards": ["all", "g:{big}"]}),
        ([PLACEHOLDER], {"boards": ["all", "g:{big}"]}),
        (list(PLACEHOLDER.encode()), {"boards": ["all", "g:{big.0}"]}),
        (PLACEHOLDER, {"boards": ["all", "g:{big.genre}"]}),
        ({PLACEHOLDER: PLACEHOLDER}, {"boards": ["all", "g:{big.genre}"]}),
        (PLACEHOLDER, {"filter": {"big.spam": False}}),
        (PLACEHOLDER, {"filter": {"big": {"is_null": True}}}),
        (PLACEHOLDER, {"fields": {"user": "big.author"}}),
    ],
)
def test_a_left_out_column_leaves_the_row_as_it_was(column, source):
    assert is_unavailable(column)
    update = envelope("u", ROW | {"big": column})
    assert "REPLICA IDENTITY" in reject_of(record(update, KEY), format="debezium", **source).message
    assert debezium(update) == RATED  # where no setting reads it


def test_a_left_out_column_does_not_hold_up_a_retraction():
    source = {"filter": {"big.spam": False, "live": True}, "boards": ["g:{big.genre}"]}
    row = ROW | {"big": PLACEHOLDER, "live": True}
    assert debezium(envelope("u", row | {"live": False}), **source) == RETRACTED | {"outcome": "filtered"}
    assert debezium(envelope("u", row | {"rating": None}), **source) == RETRACTED | {"outcome": "unrated"}
