"""CPU time a record, for each input format, on aiokafka's own record objects. Run with POLARS_MAX_THREADS=1."""

import gc
import json
import math
import random
import re
import time
from collections.abc import Callable
from datetime import UTC, datetime

import msgspec
from aiokafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer

from benchmarks import debezium_shapes
from benchmarks.timing import report
from stream_app.inputs.decoder import Decoder
from stream_app.settings import Settings
from tests.harness.protobuf import declare
from tests.harness.registry import Registry, running_registry

BATCH = 5_000
RUNS = 15
START = 1_700_000_000


def encoded(value: object) -> bytes:
    return value if isinstance(value, bytes) else msgspec.json.encode(value)


def iso(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def plain(n, item, user, rating):
    return None, {"item": item, "user": user, "rating": rating, "ts": START + n}, []


def plain_iso(n, item, user, rating):
    return None, {"item": item, "user": user, "rating": rating, "ts": iso(START + n)}, []


def reviewed(n, item, user, rating):
    return None, plain(n, item, user, rating)[1] | {"review_id": f"r{n}"}, []


def mixed(n, item, user, rating):
    """Eight shapes, with numbers and text in one field."""
    event = plain(n, item, user, rating if n % 2 else str(rating))[1]
    return None, event | {key: "x" for bit, key in enumerate(("title", "text", "id")) if n >> bit & 1}, []


def own_keys(n, item, user, rating):
    return None, plain(n, item, user, rating)[1] | {f"key{n}": n}, []


def not_json(n, item, user, rating):
    return None, f"{item},{user},{rating}".encode(), []


def off_scale(n, item, user, rating):
    return plain(n, item, user, 10 + n)


def sometimes_bad(n, item, user, rating):
    return plain(n, item, user, rating) if n % 100 else (None, {"item": item, "rating": "x"}, [])


def usual_names(n, item, user, rating):
    return None, {"movieId": item, "userId": user, "stars": rating, "timestamp": START + n}, []


def nested(n, item, user, rating):
    return None, {"product": {"sku": item}, "author": user, "review": {"stars": rating, "at": START + n}, "ok": 1}, []


def confidence(n, item, user, rating):
    weights = [n % 4, n % 3, 1, rating, 2]
    return None, {"item": item, "user": user, "confidence": weights, "ts": START + n}, []


def categorised(n, item, user, rating):
    return None, plain(n, item, user, rating)[1] | {"category": item[-2:], "status": "approved"}, []


def attributes(n):
    return {"specversion": "1.0", "type": "rated", "source": "/shop", "id": f"e{n}", "time": iso(START + n)}


def structured(n, item, user, rating):
    return None, attributes(n) | {"data": {"item": item, "user": user, "rating": rating}}, []


def binary(n, item, user, rating):
    headers = [(f"ce_{name}", value.encode()) for name, value in attributes(n).items()]
    return None, {"item": item, "user": user, "rating": rating}, headers


def filled(shape, n, item, user, rating):
    columns = {"row": n, "item": item, "user": user, "rating": rating, "op": "c"}
    columns |= {"ts": (START + n) * 1000, "lsn": 64 * n, "created": iso(START + n)}
    return re.sub(r"<(\w+)>", lambda name: str(columns[name[1]]), shape).encode()


def envelope(*rating):
    return filled(debezium_shapes.KEY, *rating), filled(debezium_shapes.ENVELOPE, *rating), []


def with_schema(*rating):
    return filled(debezium_shapes.WRAPPED_KEY, *rating), filled(debezium_shapes.WRAPPED_ENVELOPE, *rating), []


def flattened(n, item, user, rating):
    return {"id": n}, {"id": n, "item": item, "user": user, "rating": rating, "__deleted": "false"}, []


def in_text(n, item, user, rating):
    return None, {"Message": encoded(nested(n, item, user, rating)[1]).decode()}, []


def with_nan(n, item, user, rating):
    return None, json.dumps(plain(n, item, user, rating)[1] | {"price": math.nan}).encode(), []


def registry_cases(registry: Registry) -> list[tuple[str, Callable, dict]]:
    """The plain event, as Confluent's serializers write it."""
    kinds = {"item": "string", "user": "string", "rating": "int", "ts": "long"}
    avro = {"type": "record", "name": "Rating", "fields": [{"name": name, "type": kinds[name]} for name in kinds]}
    proto = declare("benchmark", {"Rating": kinds | {"rating": "int32", "ts": "int64"}})["Rating"]

    def case(name: str, format: str, write: Callable, datum: Callable = dict) -> tuple[str, Callable, dict]:
        def shape(*rating):
            value, headers = write(datum(**plain(*rating)[1]))
            return None, value, list(headers)

        return name, shape, {"format": format, "registry": {"url": registry.url}}

    return [
        case("Avro", "avro", registry.writer(AvroSerializer, avro)),
        case("Avro, schema id in a header", "avro", registry.writer(AvroSerializer, avro, in_header=True)),
        case("Protobuf", "protobuf", registry.writer(ProtobufSerializer, proto), proto),
        case("JSON Schema", "json", registry.writer(JSONSerializer, {"title": "Rating", "type": "object"})),
    ]


PATHS = {"item": "product.sku", "user": "author", "rating": "review.stars", "ts": "review.at"}
CASES: list[tuple[str, Callable, dict]] = [
    ("Own JSON", plain, {}),
    ("Own JSON, ISO 8601 times", plain_iso, {}),
    ("Own JSON, one record in 100 bad", sometimes_bad, {}),
    ("Own JSON, with review ids", reviewed, {}),
    ("Own JSON, mixed shapes and types", mixed, {}),
    ("Own JSON, a new key in each record", own_keys, {}),
    ("No record is JSON", not_json, {}),
    ("Each rating off the scale in its own way", off_scale, {}),
    ("Blended re-ratings", plain, {"repeats": "blend"}),
    ("Confidence weights", confidence, {}),
    ("Usual names", usual_names, {}),
    ("Mapped paths and a filter", nested, {"fields": PATHS, "filter": {"ok": True}}),
    ("Paths into JSON in a text field", in_text, {"fields": {key: f"Message.{path}" for key, path in PATHS.items()}}),
    ("NaN in each record", with_nan, {}),
    ("A filter", categorised, {"filter": {"status": "approved"}}),
    ("A board template", categorised, {"boards": ["all", "genre:{category}"]}),
    ("CloudEvents, structured", structured, {"format": "cloudevents"}),
    ("CloudEvents, binary", binary, {"format": "cloudevents"}),
    ("Debezium", envelope, {"format": "debezium"}),
    ("Debezium, flattened", flattened, {"format": "debezium"}),
    ("Debezium, schema in each record", with_schema, {"format": "debezium"}),
]


def batch_of(shape: Callable, ratings: list[tuple[str, str, int]]) -> list:
    builder = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 2**30)
    for n, rating in enumerate(ratings):
        key, value, headers = shape(n, *rating)
        builder.append(n, (START + n) * 1000, key and encoded(key), encoded(value), headers)
    return list(DefaultRecordBatch(bytes(builder.build())))


def cpu_seconds(decoder: Decoder, batch: list) -> float:
    """The least of several runs."""
    taken = []
    for _ in range(RUNS):
        start = time.process_time()
        decoder.decode(batch, 0, time.time_ns() // 1000)
        taken.append(time.process_time() - start)
    return min(taken)


def measure(cases: list[tuple[str, Callable, dict]]) -> None:
    gc.freeze()
    gc.set_threshold(50_000)  # as in the worker
    rng = random.Random(1)
    ratings = [(f"B{rng.randrange(10**5):07}", f"u{rng.randrange(10**7):07}", rng.randint(1, 5)) for _ in range(BATCH)]
    bad = {sometimes_bad: BATCH // 100, not_json: BATCH, off_scale: BATCH}
    report("Input", "µs a record", "ms for a batch of one")
    for name, shape, source in cases:
        decoder = Decoder(msgspec.convert({"input": source}, Settings), "ratings")
        batch = batch_of(shape, ratings)
        changes = decoder.decode(batch, 0, time.time_ns() // 1000)
        rated = changes.filter(outcome="rated").rows(named=True)
        assert len(rated) == BATCH - bad.get(shape, 0), name
        for row in rated:
            item, user, rating = ratings[row["offset"]]
            assert (row["item"], row["user"]) == (item, user), name
            assert shape is confidence or row["level"] == rating - 1, name
        report(
            name, f"{cpu_seconds(decoder, batch) / BATCH * 1e6:.2f}", f"{cpu_seconds(decoder, batch[1:2]) * 1e3:.2f}"
        )


def main() -> None:
    with running_registry() as registry:
        measure(CASES + registry_cases(registry))


if __name__ == "__main__":
    main()
