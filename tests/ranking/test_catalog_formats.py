"""The ranker reads a product from the JSON that ingest stored, so a format's types must survive that."""

from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import pytest
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer

from tests.harness.protobuf import declare
from tests.harness.ranker import SteppedRanker
from tests.harness.registry import running_registry
from tests.harness.store import Store

TEMPLATES = ["tag:{catalog.tags}", "year:{catalog.added:%Y}", "by:{catalog.maker.name}", "size:{catalog.size}"]
BOARDS = ["by:Acme", "size:2.5", "tag:iron", "tag:tools", "year:2024"]
ID = UUID(int=7)


@pytest.fixture(scope="module")
def registry():
    with running_registry() as server:
        yield server


def avro(registry, added_type, added):
    types = {
        "sku": {"type": "string", "logicalType": "uuid"},
        "name": ["null", "string"],
        "sold": "boolean",
        "tags": {"type": "array", "items": "string"},
        "added": added_type,
        "maker": {"type": "record", "name": "Maker", "fields": [{"name": "name", "type": "string"}]},
        "size": {"type": "bytes", "logicalType": "decimal", "precision": 5, "scale": 2},
        "picture": "bytes",
    }
    schema = {"type": "record", "name": "Product", "fields": [{"name": n, "type": t} for n, t in types.items()]}
    write = registry.writer(AvroSerializer, schema)
    fields = {"sku": ID, "name": "Anvil", "tags": ["tools", "iron"], "maker": {"name": "Acme"}, "picture": b"\xff\0"}
    return "avro", lambda sold: write(fields | {"added": added, "size": Decimal("2.50"), "sold": sold})[0]


def avro_with_a_date(registry):
    return avro(registry, {"type": "int", "logicalType": "date"}, date(2024, 5, 1))


def avro_with_a_time(registry):
    return avro(registry, {"type": "long", "logicalType": "timestamp-micros"}, datetime(2024, 5, 1, tzinfo=UTC))


def protobuf(registry):
    types = {"sku": "string", "name": "string", "sold": "bool", "tags": "repeated string", "maker": "Maker"}
    types |= {"added": "google.protobuf.Timestamp", "size": "float", "picture": "bytes"}
    product = declare("catalog", {"Maker": {"name": "string"}, "Product": types})["Product"]
    write = registry.writer(ProtobufSerializer, product)
    fields = {"sku": str(ID), "name": "Anvil", "tags": ["tools", "iron"], "maker": {"name": "Acme"}, "size": 2.5}
    fields |= {"added": datetime(2024, 5, 1, tzinfo=UTC), "picture": b"\xff\0"}
    return "protobuf", lambda sold: write(product(sold=sold, **fields))[0]


@pytest.mark.parametrize("kind", [avro_with_a_date, avro_with_a_time, protobuf])
def test_a_product_is_listed_filtered_and_removed(redis_url, registry, kind):
    format, record = kind(registry)
    catalog = {"topic": "products", "format": format, "filter": {"sold": True}, "registry": {"url": registry.url}}
    store = Store(redis_url, catalog=catalog, input={"boards": TEMPLATES})
    ranker = SteppedRanker(store)
    for value, boards in (record(True), BOARDS), (record(False), []), (record(True), BOARDS), (None, []):
        store.apply(value, topic="products", keys=[b"\0\0\0\0\x09\x0e"])
        ranker.settle()
        assert store.reader.boards() == boards
        assert all(store.reader.item(board, str(ID)).title == "Anvil" for board in boards)
