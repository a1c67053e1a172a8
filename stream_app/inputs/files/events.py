"""A file as records in our own JSON, ready for a topic."""

from collections.abc import Iterator

import polars as pl
from msgspec import json, structs

from stream_app.changes import WHOLE, column
from stream_app.errors import BadInput
from stream_app.inputs.exclusions import BOUNDS
from stream_app.inputs.times import MILLISECONDS_BELOW
from stream_app.inputs.weights import thousandths
from stream_app.settings import Settings
from stream_app.settings.source import USUAL_NAMES, Weight

CHUNK = 10_000


class Events:
    """The changes of a file that was scanned `as_given`. Iterates over lists of (key, value); the key is the item.

    `settings` are those of the workers that will read the events.
    """

    def __init__(self, changes: pl.DataFrame, settings: Settings) -> None:
        key = pl.col("item")
        if "review_id" in changes and changes["item"].has_nulls():
            # A retraction by review id alone goes to its review's partition, where their order in the file is kept.
            key = key.fill_null(pl.when(pl.col("review_id").is_not_null()).then(key.max().over("review_id")))
        self._changes = changes.with_columns(key=key)
        self._key_and_value = [pl.col("key").cast(pl.Binary), _json(changes, settings).cast(pl.Binary).alias("value")]

    def __len__(self) -> int:
        return self._changes.height

    def __iter__(self) -> Iterator[list[tuple[bytes | None, bytes]]]:
        for chunk in self._changes.iter_slices(CHUNK):
            keys, values = chunk.select(self._key_and_value)
            yield list(zip(keys.to_list(), values.to_list(), strict=True))


def settings_for_events(settings: Settings) -> Settings:
    """The settings under which a worker reads `Events`."""
    return structs.replace(settings, input=settings.input.as_own_json())


def _json(changes: pl.DataFrame, settings: Settings) -> pl.Expr:
    """Members that would be null are left out. Beside templates' fields they are not, or `date` could become `ts`."""
    templated = "fields" in changes
    ids = [column(changes, name) for name in ("item", "user", "review_id", "id") if name in changes or templated]
    ratings = {level: repr(float(value)).removesuffix(".0") for level, value in enumerate(settings.scale.values)}
    members = {"rating": column(changes, "level").replace_strict(ratings, default=None)}
    if (changes["action"] != "rate").any():
        members["action"] = pl.when(pl.col("action") != "rate").then(pl.format('"{}"', "action"))
    if "weights" in changes:
        members["rating"] = pl.when(pl.col("weights").is_null()).then(members["rating"])
        members["confidence"] = pl.format("[{}]", pl.col("weights").cast(pl.List(pl.String)).list.join(","))
    if "ts" in changes or templated:
        members["ts"] = _time(column(changes, "ts")).fill_null(pl.lit("null" if templated else None, pl.String))
    members |= {name: _time(pl.col(name)) for name in BOUNDS if name in changes}
    members |= _weight(changes, settings.input.weight)
    parts = [pl.lit(f"{_text(name)}:") + value for name, value in members.items()]
    if templated:
        parts.append(pl.col("fields"))
    start = pl.struct(ids).struct.json_encode().str.strip_suffix("}")
    return pl.concat_str(start, *parts, separator=",", ignore_nulls=True) + "}"


def _time(ts: pl.Expr) -> pl.Expr:
    # A smaller number would be read as milliseconds or seconds.
    iso = pl.when(ts < MILLISECONDS_BELOW).then(ts).cast(pl.Datetime("us")).dt.strftime('"%FT%T%.6fZ"')
    return pl.coalesce(iso, ts.cast(pl.String))


def _weight(changes: pl.DataFrame, setting: Weight) -> dict[str, pl.Expr]:
    """The member from which workers with this setting read the weights that the file has."""
    if "weight" not in changes and not (setting.field and (changes["action"] == "rate").any()):
        return {}
    if not setting.field:
        raise BadInput("The workers would ignore the weights. Set input.weight.field, here and for the workers.")
    if setting.field in USUAL_NAMES:
        raise BadInput(f"Our own events cannot carry a weight in {setting.field}. Choose another input.weight.field.")
    weights = pl.when(pl.col("action") == "rate").then(column(changes, "weight").fill_null(WHOLE))
    spellings = {
        weight: _spelled(weight, setting) for weight in changes.select(weights.unique()).to_series().drop_nulls()
    }
    return {setting.field: weights.replace_strict(spellings, default=None, return_dtype=pl.String)}


def _spelled(weight: int, setting: Weight) -> str:
    if not setting.values:
        return str(weight / WHOLE)
    for value, listed in setting.values.items():
        if thousandths(listed) == weight:
            return _text(value)
    if setting.default is not None and thousandths(setting.default) == weight:
        return "null"
    raise BadInput(f"No value in the workers' input.weight.values has the weight {weight / WHOLE:g}. Add one.")


def _text(text: str) -> str:
    return json.encode(text).decode()
