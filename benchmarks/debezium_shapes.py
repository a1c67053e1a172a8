"""Keys and values shaped as Debezium 3.7's PostgreSQL connector writes them. <name> stands for a column."""

import json

import polars as pl

KEY = '{"id":<row>}'
ROW = '{"id":<row>,"product_id":"<item>","user_id":"<user>","stars":<rating>,"created_at":"<created>"}'
SOURCE = (
    '{"version":"3.7.1.Final","connector":"postgresql","name":"shop","ts_ms":<ts>,"snapshot":"false","db":"shop",'
    r'"sequence":"[\"<lsn>\",\"<lsn>\"]","ts_us":<ts>454,"ts_ns":<ts>454000,"schema":"public","table":"reviews",'
    '"txId":<row>,"lsn":<lsn>,"xmin":null,"origin":null,"origin_lsn":null}'
)
ENVELOPE = (
    f'{{"before":null,"after":{ROW},"source":{SOURCE},"transaction":null,"op":"<op>",'
    '"ts_ms":<ts>,"ts_us":<ts>666,"ts_ns":<ts>666987}'
)


def with_row_columns(ratings: pl.DataFrame) -> pl.DataFrame:
    """A user's first rating of an item inserts a row, and later ones update it."""
    number = pl.int_range(pl.len())
    return ratings.with_columns(number=number, lsn=26_000_000 + 200 * number).with_columns(
        row=pl.col("number").first().over("item", "user"),
        op=pl.when(pl.struct("item", "user").is_first_distinct()).then(pl.lit("c")).otherwise(pl.lit("u")),
        created=pl.from_epoch("ts", "ms").dt.to_string("%Y-%m-%dT%H:%M:%S%.6fZ"),
    )


def struct(name: str, /, **fields: dict) -> dict:
    listed = [kind | {"field": field} for field, kind in fields.items()]
    return {"type": "struct", "fields": listed, "optional": True, "name": name}


def wrapped(schema: dict, payload: str) -> str:
    return f'{{"schema":{json.dumps(schema, separators=(",", ":"))},"payload":{payload}}}'


TEXT, NUMBER = {"type": "string", "optional": False}, {"type": "int64", "optional": False}
ZONED = TEXT | {"name": "io.debezium.time.ZonedTimestamp", "version": 1}
SNAPSHOTS = {"allowed": "true,first,first_in_data_collection,last_in_data_collection,last,false,incremental"}
TIMES = dict.fromkeys(("ts_ms", "ts_us", "ts_ns"), NUMBER)
ROW_SCHEMA = struct(
    "shop.public.reviews.Value", id=NUMBER, product_id=TEXT, user_id=TEXT, stars=NUMBER, created_at=ZONED
)
SOURCE_SCHEMA = struct(
    "io.debezium.connector.postgresql.Source",
    snapshot=TEXT | {"name": "io.debezium.data.Enum", "version": 1, "parameters": SNAPSHOTS, "default": "false"},
    **dict.fromkeys(("version", "connector", "name", "db", "sequence", "schema", "table", "origin"), TEXT),
    **dict.fromkeys(("txId", "lsn", "xmin", "origin_lsn"), NUMBER) | TIMES,
)
TRANSACTION_SCHEMA = struct("event.block", id=TEXT, total_order=NUMBER, data_collection_order=NUMBER)
ENVELOPE_SCHEMA = struct(
    "shop.public.reviews.Envelope",
    **{"before": ROW_SCHEMA, "after": ROW_SCHEMA, "source": SOURCE_SCHEMA, "transaction": TRANSACTION_SCHEMA},
    **{"op": TEXT} | TIMES,
)
WRAPPED_KEY = wrapped(struct("shop.public.reviews.Key", id=NUMBER), KEY)
WRAPPED_ENVELOPE = wrapped(ENVELOPE_SCHEMA, ENVELOPE)
