"""Avro, Protobuf and JSON Schema, on bytes that Confluent's serializers wrote."""

import json
import ssl
from datetime import UTC, datetime
from decimal import Decimal
from uuid import UUID

import pytest
import trustme
from confluent_kafka.schema_registry import Schema, SchemaReference
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer

from stream_app.errors import BadInput, Outage
from stream_app.inputs.decoder import Decoder
from tests.harness.protobuf import declare
from tests.inputs.records import STAMP, change_of, decode, rated, record, reject_of, rows_of, settings
from tests.inputs.test_formats import ATTRIBUTES, envelope, headers


def schema(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in fields.items()]}


def logical(kind, name, **more):
    return {"type": kind, "logicalType": name, **more}


REVIEW = schema(
    "Review",
    productId="long",
    user=["null", "string"],
    stars=logical("bytes", "decimal", precision=2, scale=1),
    timestamp=logical("long", "timestamp-millis"),
)
DATUM = {"productId": 7, "user": "u1", "stars": Decimal("4.0"), "timestamp": datetime.fromtimestamp(STAMP - 1, UTC)}
RATED = rated("7", 3, user="u1", ts=(STAMP - 1) * 10**6)

UNIX_TIMES = {"created_at": "int64", "updated_at": "int64"}
Product = declare("shop", {"Product": {"sku": "string", "made": "google.type.Date"}})["Product"]
PROTO = declare(
    "reviews",
    {
        "Key": {"id": "int32"},
        "Review": {"product_id": "int64", "user": "string", "stars": "int32", "ts": "google.protobuf.Timestamp"},
        "Source": {"ts_ms": "int64"},
        "Envelope": {"after": "Review", "source": "Source", "op": "string"},
        "Envelope.Thumb": {"item": "uint64", "rating": "int32", "verified": "bool", "id": "int64"} | UNIX_TIMES,
        "Rich": {
            "product": "shop.Product",
            "rating": "google.protobuf.FloatValue",
            "user": "optional string",
            "status": "Status",
            "confidence": "repeated float",
            "labels": "repeated Rich.LabelsEntry",
            "more": "google.protobuf.Struct",
            "price": "confluent.type.Decimal",
            "anything": "google.protobuf.Any",
            "expires": "google.protobuf.Timestamp",
            "replies": "repeated Rich",
        },
        "Rich.LabelsEntry": {"key": "int32", "value": "string"},
    },
    {"Status": ["PENDING", "LIVE"]},
)
MESSAGE = {"product_id": 7, "user": "u1", "stars": 4, "ts": {"seconds": STAMP - 1}}
ANY_OBJECT = {"title": "Any", "type": "object"}
DOCUMENT = {"productId": 7, "user": "u1", "stars": 4, "timestamp": STAMP - 1}
SERIALIZERS = {"avro": AvroSerializer, "protobuf": ProtobufSerializer, "json": JSONSerializer}
# For each format, a schema and a datum
REVIEWS = {
    "avro": (REVIEW, DATUM),
    "protobuf": (PROTO["Review"], PROTO["Review"](**MESSAGE)),
    "json": (ANY_OBJECT, DOCUMENT),
}
CHANGE = {"source": {"ts_ms": STAMP * 1000}, "op": "u"}
ENVELOPES = {
    "avro": (
        schema("Envelope", after=["null", REVIEW], source=schema("Source", ts_ms="long"), op="string"),
        CHANGE | {"after": DATUM},
    ),
    "protobuf": (PROTO["Envelope"], PROTO["Envelope"](after=MESSAGE, **CHANGE)),
    "json": (ANY_OBJECT, CHANGE | {"after": DOCUMENT}),
}
KEYS = {  # 25 is "2" in Avro, which is also JSON
    "avro": (schema("Key", id="int"), {"id": 25}),
    "protobuf": (PROTO["Key"], PROTO["Key"](id=25)),
    "json": (ANY_OBJECT, {"id": 25}),
}
each_format = pytest.mark.parametrize("form", SERIALIZERS)
each_place = pytest.mark.parametrize("in_header", [False, True], ids=["id in the value", "id in a header"])


def written(registry, form, schema, datum, **how):
    value, sent = registry.writer(SERIALIZERS[form], schema, **how)(datum)
    return record(value, headers=sent)


def proto(registry, name, **fields):
    return written(registry, "protobuf", PROTO[name], PROTO[name](**fields))


def source(registry, form="avro", **more):
    return {"format": form, "registry": {"url": registry.url, **more}}


@each_format
@each_place
def test_a_review(registry, form, in_header):
    review = written(registry, form, *REVIEWS[form], in_header=in_header)
    assert change_of(review, **source(registry, form)) == RATED
    review.headers += headers(ATTRIBUTES)
    assert change_of(review, **source(registry, "cloudevents")) == RATED | {"id": "/shop e1"}


@each_format
@each_place
def test_debezium(registry, form, in_header):
    key = written(registry, form, *KEYS[form], in_header=in_header, field="key")
    value = written(registry, form, *ENVELOPES[form], in_header=in_header)
    records = [record(each, key.value, headers=key.headers + value.headers) for each in (value.value, None)]
    expected = [RATED | {"row": b'{"id":25}'}, {"outcome": "retracted", "action": "retract", "row": b'{"id":25}'}]
    assert decode(*records, **source(registry, "debezium")) == expected
    if form == "json":
        assert decode(*records, format="debezium") == expected


def test_json_schema_needs_no_registry(registry):
    assert change_of(written(registry, "json", *REVIEWS["json"])) == RATED


def test_a_schema_is_fetched_once_with_credentials(registry):
    value = written(registry, "avro", REVIEW, DATUM).value
    configured = source(registry, username="Aladdin", password="open sesame")
    assert decode(value, value, **configured) == [RATED] * 2
    assert registry.requests == [("/schemas/ids/1", "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==")]
    assert "sesame" not in repr(settings(**configured))


def test_tls_trusts_the_ca_file_or_else_the_system(registry, tmp_path, monkeypatch):
    review = written(registry, "avro", REVIEW, DATUM)
    authority = trustme.CA()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    registry.socket = context.wrap_socket(registry.socket, server_side=True)
    registry.url = registry.url.replace("http", "https")
    ca_file = str(tmp_path / "ca.pem")
    with pytest.raises(BadInput, match="ca_file"):
        decode(review, **source(registry, ca_file=ca_file))
    with pytest.raises(Outage, match="certificate"):
        decode(review, **source(registry))
    authority.cert_pem.write_to_path(ca_file)
    assert change_of(review, **source(registry, ca_file=ca_file)) == RATED
    system = ssl.get_default_verify_paths()._replace(cafile=ca_file)
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: system)
    assert change_of(review, **source(registry)) == RATED


def test_a_reference_may_be_soft_deleted(registry):
    registry.register("shop/product", {"schema": json.dumps(schema("Product", sku="string"))})
    text = json.dumps(schema("Review", product="Product", rating="int"))
    referring = Schema(text, "AVRO", [SchemaReference("Product", "shop/product", 1)])
    review = written(registry, "avro", referring, {"product": {"sku": "A"}, "rating": 2})
    configured = source(registry) | {"fields": {"item": "product.sku"}}
    registry.soft_deleted.add("shop/product")
    assert change_of(review, **configured) == rated("A", 1, ts=STAMP * 10**6)
    del registry.schemas[0]
    assert "refers to a schema that is not in the registry" in reject_of(review, **configured).message


@each_place
@pytest.mark.parametrize(
    "failure", [(500, {"error_code": 50001}), (401, {}), (404, "no such page"), (200, "<html>"), (200, {})]
)
def test_an_outage_is_not_a_bad_record(registry, failure, in_header):
    decoder = Decoder(settings(**source(registry)), "ratings")
    records = [written(registry, "avro", REVIEW, DATUM, in_header=in_header)]
    registry.failure = failure
    with pytest.raises(Outage, match="schema registry"):
        rows_of(decoder, records)
    registry.failure = None
    assert rows_of(decoder, records) == [RATED]


@pytest.mark.parametrize("id", [9, 2**31 - 1, 2**31, 2**32 - 1])
def test_an_unknown_id_is_a_bad_record_and_is_asked_for_once(registry, id):
    unknown = b"\0" + id.to_bytes(4) + b"\2"
    changes = decode(unknown, unknown, **source(registry))
    assert [change["message"].split(";")[0] for change in changes] == [f"schema {id} is not in the registry"] * 2
    assert len(registry.requests) == (id < 2**31)


def test_a_registry_that_lacks_a_feature_is_not_down(registry):
    by_guid = written(registry, "avro", REVIEW, DATUM, in_header=True)
    message = proto(registry, "Review", **MESSAGE)
    registry.knows_guids = False
    registry.compiles = False
    assert "is not in the registry" in reject_of(by_guid, **source(registry)).message
    assert "format=serialized" in reject_of(message, **source(registry, "protobuf")).message


@pytest.mark.parametrize("form", ["avro", "protobuf"])
def test_bad_records(registry, form):
    value = written(registry, form, *REVIEWS[form]).value
    assert "does not fit" in reject_of(value[:-2], **source(registry, form)).message
    assert "schema registry's id" in reject_of(value[8:], **source(registry, form)).message
    assert "schema's id" in reject_of(value[:3], **source(registry, form)).message


@pytest.mark.parametrize(("kind", "datum"), [(["null", "Node"], None), ({"type": "array", "items": "null"}, [])])
def test_a_schema_that_allows_endless_work_is_refused(registry, kind, datum):
    node = written(registry, "avro", schema("Node", more=kind), {"more": datum})
    assert "schema 1" in reject_of(node, **source(registry)).message


def test_an_avro_field_that_nobody_reads_rejects_nothing(registry):
    odd = schema(
        "Odd",
        item=logical("string", "uuid"),
        rating="int",
        session="string",
        expires=logical("long", "timestamp-millis"),
        day=logical("int", "date"),
        price="double",
    )
    datum = {"item": UUID(int=10), "rating": 5, "session": "", "expires": 2**63 - 1, "day": 2**31 - 1}
    review = written(registry, "avro", odd, datum | {"price": float("nan")})
    # Java's serializer lets these two through, and Python's does not. Neither changes the bytes.
    odd["fields"][2]["type"] = logical("string", "uuid")
    odd["fields"][-1]["default"] = None
    registry.schemas[0]["schema"] = json.dumps(odd)
    assert change_of(review, **source(registry)) == rated(str(UUID(int=10)), 4, ts=STAMP * 10**6)
    assert reject_of(review, fields={"ts": "day"}, **source(registry)).reason == "bad_time"


def test_avro_ids_past_the_exact_floats_and_times_in_nanoseconds(registry):
    big = schema(
        "Big",
        item=logical("bytes", "decimal", precision=38, scale=0),
        user="long",
        rating="int",
        ts=logical("long", "timestamp-nanos"),
    )
    datum = {"item": Decimal(10**37 + 1), "user": 2**53 + 1, "rating": 1, "ts": STAMP * 10**9 + 1999}
    change = change_of(written(registry, "avro", big, datum), **source(registry))
    assert change == rated(str(10**37 + 1), 0, user="9007199254740993", ts=STAMP * 10**6 + 1)


def test_protobuf_zeros(registry):
    """They are not written. A thumb down and `false` are values, but a time and an id that are 0 were never set."""
    thumb = proto(registry, "Envelope.Thumb", item=2**64 - 1)
    configured = source(registry, "protobuf") | {"scale": {"min": 0, "max": 1}, "filter": {"verified": False}}
    assert change_of(thumb, **configured) == rated("18446744073709551615", 0, ts=STAMP * 10**6)


def test_protobuf_types_and_references(registry):
    rich = proto(
        registry,
        "Rich",
        product=Product(sku="A", made={"year": 2001, "month": 2, "day": 3}),
        rating={"value": 4},
        status="LIVE",
        labels={3: "new"},
        more={"tags": ["x", "y"], "spam": False},
        price={"value": (1250).to_bytes(2), "scale": 2},
        anything={"type_url": "type.example/unknown.Type", "value": b"\xff"},
        expires={"seconds": 2**62},
        replies=[{"replies": [{}]}],
    )
    registry.soft_deleted.add("shop.proto")
    configured = source(registry, "protobuf") | {
        "fields": {"item": "product.sku"},
        "filter": {"status": "LIVE", "more.spam": False, "user": {"is_null": True}},
        "boards": ["{product.made:%Y-%m-%d} {labels.3} {more.tags.1} {price}"],
    }
    assert change_of(rich, **configured) == rated("A", 3, boards="2001-02-03 new y 12.5", ts=STAMP * 10**6)
    spread = proto(registry, "Rich", product=Product(sku="A"), confidence=[0, 0, 0, 1, 3])
    configured = source(registry, "protobuf") | {"fields": {"item": "product.sku"}}
    assert change_of(spread, **configured)["shares"] == "[0,0,0,250,750]"


def test_a_wrong_format_is_told_with_the_right_one(registry):
    samples = [(form, written(registry, form, *REVIEWS[form])) for form in SERIALIZERS]
    samples += [(form, written(registry, form, *REVIEWS[form], in_header=True)) for form in SERIALIZERS]
    samples += [("debezium", written(registry, form, *ENVELOPES[form])) for form in SERIALIZERS]
    samples += [("json", record(DOCUMENT)), ("debezium", record(envelope("c", DOCUMENT), {"id": 1}))]
    samples += [("cloudevents", record(ATTRIBUTES | {"data": DOCUMENT}, key)) for key in (None, b"A")]
    for chosen in (*SERIALIZERS, "debezium", "cloudevents"):
        decoder = Decoder(settings(**source(registry, chosen)), "ratings")
        for right, sample in samples:
            if right != chosen:
                assert f'input.format = "{right}"' in rows_of(decoder, [sample])[0]["message"], (chosen, sample)
    for chosen in ("json", "debezium", "cloudevents"):
        assert "input.registry.url" in reject_of(samples[0][1], format=chosen).message


def test_the_worker_waits_out_an_outage(registry, make_service):
    review = written(registry, "protobuf", *REVIEWS["protobuf"], in_header=True)
    service = make_service(input=source(registry, "protobuf")).start()
    registry.failure = (503, {})
    service.send(b"\0\xff\xff\xff\xff\0")
    service.send(review.value, headers=list(review.headers))
    service.wait_until(lambda: len(registry.requests) > 1)
    registry.failure = None
    assert service.settle().counts() == {"7": [0, 0, 0, 1, 0]}
    assert len(service.dead_letters()) == 1
