"""A file as records in our own JSON, ready for a topic."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
from msgspec import structs

from stream_app.errors import BadInput
from stream_app.inputs.file_options import FileOptions
from stream_app.inputs.files.scan import column, scan
from stream_app.inputs.times import MILLISECONDS_BELOW
from stream_app.settings import Scale, Settings

CHUNK = 10_000


class Events:
    """Valid events. Iterates over lists of (key, value), in file order; the key is the item."""

    def __init__(self, events: pl.DataFrame, scale: Scale) -> None:
        self._events = events
        self._key_and_value = [pl.col("item").cast(pl.Binary), _json(events, scale).cast(pl.Binary).alias("value")]

    def __len__(self) -> int:
        return self._events.height

    def __iter__(self) -> Iterator[list[tuple[bytes | None, bytes]]]:
        for chunk in self._events.iter_slices(CHUNK):
            keys, values = chunk.select(self._key_and_value)
            yield list(zip(keys.to_list(), values.to_list(), strict=True))


def read_events(path: Path, settings: Settings, options: FileOptions) -> Events:
    """Validate a whole file."""
    if options.counts:
        raise BadInput("--counts reads histograms, but a topic takes single ratings. Use pundit rank for this file.")
    return Events(scan(path, settings, options).events, settings.scale)


def settings_for_events(settings: Settings) -> Settings:
    """The settings under which a worker reads what `read_events` gives."""
    return structs.replace(settings, input=settings.input.as_own_json())


def _json(events: pl.DataFrame, scale: Scale) -> pl.Expr:
    ts, weights, fields = (column(events, name) for name in ("ts", "weights", "fields"))
    ratings = {level: repr(float(value)).removesuffix(".0") for level, value in enumerate(scale.values)}
    members = {
        "action": pl.format('"{}"', column(events, "action").cast(pl.String)),
        "rating": pl.when(weights.is_null()).then(pl.col("level").replace_strict(ratings, default=None)),
        "confidence": pl.format("[{}]", weights.cast(pl.List(pl.String)).list.join(",")),
    }
    # A smaller number would be read as milliseconds or seconds.
    iso = pl.when(ts < MILLISECONDS_BELOW).then(ts).cast(pl.Datetime("us")).dt.strftime('"%FT%T%.6fZ"')
    members["ts"] = pl.coalesce(iso, ts.cast(pl.String))
    if "fields" in events:  # or a template's field, such as `date`, could be taken for the time
        members["ts"] = members["ts"].fill_null("null")
    present = {"rating", *events.columns, *["confidence"] * ("weights" in events), *["ts"] * ("fields" in events)}
    parts = [pl.lit(f'"{name}":') + value for name, value in members.items() if name in present]
    named = [column(events, name) for name in ("item", "user", "id") if name in events or "fields" in events]
    start = pl.struct(named).struct.json_encode().str.strip_suffix("}")
    rest = pl.when(fields != "").then(fields)
    return pl.concat_str(start, *parts, *[rest] * ("fields" in events), separator=",", ignore_nulls=True) + "}"
