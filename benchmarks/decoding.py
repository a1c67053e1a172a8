"""CPU time a record, for each input format, on aiokafka's own record objects."""

import random
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

import msgspec
from aiokafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder

from benchmarks.timing import race, report
from stream_app.inputs.decoder import Decoder
from stream_app.settings import Settings

RECORDS, BATCH = 50_000, 5_000
START = 1_700_000_000
encode = msgspec.json.encode


def iso(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def plain(n, item, user, rating):
    return None, {"item": item, "user": user, "rating": rating, "ts": START + n}, []


def plain_iso(n, item, user, rating):
    return None, {"item": item, "user": user, "rating": rating, "ts": iso(START + n)}, []


def sometimes_bad(n, item, user, rating):
    return plain(n, item, user, rating) if n % 100 else (None, {"item": item, "rating": "x"}, [])


def usual_names(n, item, user, rating):
    return None, {"movieId": item, "userId": user, "stars": rating, "timestamp": START + n}, []


def nested(n, item, user, rating):
    return None, {"product": {"sku": item}, "author": user, "review": {"stars": rating}, "at": START + n}, []


def confidence(n, item, user, rating):
    weights = [3 * (stars == rating) for stars in range(1, 6)]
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


def envelope(n, item, user, rating):
    ms = (START + n) * 1000
    source = {"version": "3.2.0.Final", "connector": "postgresql", "name": "shop", "ts_ms": ms, "snapshot": "false"}
    source |= {"db": "shop", "schema": "public", "table": "reviews", "txId": n, "lsn": 64 * n, "xmin": None}
    row = {"id": n, "item": item, "user": user, "rating": rating}
    return {"id": n}, {"before": None, "after": row, "source": source, "op": "c", "ts_ms": ms}, []


def with_schema(n, item, user, rating):
    def schema(value, **more):
        if isinstance(value, dict):
            return {"type": "struct", "fields": [schema(v, field=k) for k, v in value.items()], **more}
        return {"type": "int64" if isinstance(value, int) else "string", "optional": True, **more}

    key, value, _ = envelope(n, item, user, rating)
    whole = value | {"before": value["after"]}
    return {"schema": schema(key), "payload": key}, {"schema": schema(whole), "payload": value}, []


def flattened(n, item, user, rating):
    return {"id": n}, {"id": n, "item": item, "user": user, "rating": rating, "__deleted": "false"}, []


PATHS = {"item": "product.sku", "user": "author", "rating": "review.stars", "ts": "at"}
CASES: list[tuple[str, Callable, dict]] = [
    ("Own JSON", plain, {}),
    ("Own JSON, ISO 8601 times", plain_iso, {}),
    ("Own JSON, one record in 100 bad", sometimes_bad, {}),
    ("Confidence weights", confidence, {}),
    ("Usual names", usual_names, {}),
    ("Mapped paths", nested, {"fields": PATHS}),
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
        builder.append(n, (START + n) * 1000, key and encode(key), encode(value), headers)
    return list(DefaultRecordBatch(bytes(builder.build())))


def decode_all(decoder: Decoder, batch: list) -> None:
    for _ in range(RECORDS // BATCH):
        decoder.decode(batch, 0)


def main() -> None:
    rng = random.Random(1)
    ratings = [(f"B{rng.randrange(10**5):07}", f"u{rng.randrange(10**7):07}", rng.randint(1, 5)) for _ in range(BATCH)]
    contenders = []
    for name, shape, source in CASES:
        decoder, batch = Decoder(msgspec.convert({"input": source}, Settings), "ratings"), batch_of(shape, ratings)
        decoded = decoder.decode(batch, 0)
        assert len(decoded.rejects) == (BATCH // 100 if shape is sometimes_bad else 0), name
        assert len(decoded.changes) + len(decoded.rejects) == BATCH, name
        assert all((c.item, c.user, c.score + 1) == ratings[c.offset] for c in decoded.changes), name
        contenders.append(partial(decode_all, decoder, batch))
    seconds = race(*contenders)
    for (name, _, _), taken in zip(CASES, seconds, strict=True):
        report(f"Decoding: {name}", f"{taken / RECORDS * 1e6:.2f} µs a record", f"{taken / seconds[0]:.1f}x own JSON")


if __name__ == "__main__":
    main()
