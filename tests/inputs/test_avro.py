import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from stream_app.errors import Outage
from stream_app.inputs.decoder import Decoder
from tests.inputs.records import STAMP, change_of, decode, rated, record, reject_of, rows_of, settings


def schema(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in fields.items()]}


REVIEW = schema(
    "Review",
    productId="long",
    user=["null", "string"],
    stars={"type": "bytes", "logicalType": "decimal", "precision": 2, "scale": 1},
    timestamp={"type": "long", "logicalType": "timestamp-millis"},
)
DATUM = {"productId": 7, "user": "u1", "stars": Decimal("4.0"), "timestamp": datetime.fromtimestamp(STAMP - 1, UTC)}
RATED = rated("7", 3, user="u1", ts=(STAMP - 1) * 10**6)


def avro(registry, **more):
    return {"format": "avro", "registry": {"url": registry.url, **more}}


def test_a_schema_is_fetched_once_with_credentials(registry):
    value = registry.framed(1, REVIEW, DATUM)
    source = avro(registry, username="Aladdin", password="open sesame")
    assert decode(value, value, **source) == [RATED] * 2
    assert registry.requests == [("/schemas/ids/1", "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==")]
    assert "sesame" not in repr(settings(**source))


def test_references(registry):
    product = schema("Product", sku="string")
    value = registry.framed(1, schema("Review", product=product, rating="int"), {"product": {"sku": "A"}, "rating": 2})
    registry.answers["/subjects/shop%2Fproduct/versions/3"] = {"schema": json.dumps(product)}
    registry.answers["/schemas/ids/1"] = {
        "schema": json.dumps(schema("Review", product="Product", rating="int")),
        "references": [{"name": "Product", "subject": "shop/product", "version": 3}],
    }
    assert change_of(value, fields={"item": "product.sku"}, **avro(registry))["item"] == "A"


@pytest.mark.parametrize("failure", [(500, {"error_code": 50001}), (401, {}), (404, "no such page"), (200, "<html>")])
def test_an_outage_is_not_a_bad_record(registry, failure):
    decoder, records = Decoder(settings(**avro(registry)), "ratings"), [record(registry.framed(1, REVIEW, DATUM))]
    registry.failure = failure
    with pytest.raises(Outage, match="schema registry"):
        rows_of(decoder, records)
    registry.failure = None
    assert rows_of(decoder, records) == [RATED]


def test_bad_records(registry):
    value = registry.framed(1, REVIEW, DATUM)
    unknown = b"\0\0\0\0\x09" + value[5:]
    assert "does not fit" in reject_of(value[:8], **avro(registry)).message
    assert "input.format" in reject_of({"item": "A", "rating": 5}, **avro(registry)).message
    registry.requests.clear()
    assert [r["message"][:31] for r in decode(unknown, unknown, **avro(registry))] == [
        "schema 9 is not in the registry"
    ] * 2
    assert len(registry.requests) == 1


@pytest.mark.parametrize(("kind", "datum"), [(["null", "Node"], None), ({"type": "array", "items": "null"}, [])])
def test_a_schema_that_allows_endless_work_is_refused(registry, kind, datum):
    assert (
        "schema 1"
        in reject_of(registry.framed(1, schema("Node", more=kind), {"more": datum}), **avro(registry)).message
    )


def test_debezium_over_avro(registry):
    envelope = schema("Envelope", after=["null", REVIEW], source=schema("Source", ts_ms="long"), op="string")
    value = registry.framed(1, envelope, {"after": DATUM, "source": {"ts_ms": STAMP * 1000}, "op": "u"})
    key = registry.framed(2, schema("Key", id="int"), {"id": 7})
    change = change_of(record(value, key), **avro(registry) | {"format": "debezium"})
    assert change == RATED | {"row": b'{"id":7}'}


def test_the_worker_waits_out_an_outage(registry, make_service):
    service = make_service(input=avro(registry)).start()
    registry.failure = (503, {})
    service.send(registry.framed(1, REVIEW, DATUM))
    service.wait_until(lambda: len(registry.requests) > 1)
    registry.failure = None
    assert service.settle().counts() == {"7": [0, 0, 0, 1, 0]}
    assert service.dead_letters() == []
