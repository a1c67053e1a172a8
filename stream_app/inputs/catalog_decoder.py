"""The catalogue topic's records, a batch at a time, to the table of changes."""

from collections.abc import Sequence

import msgspec
import numpy as np
import polars as pl

from stream_app import limits
from stream_app.inputs.catalog import CatalogMapper
from stream_app.inputs.columns import problem_at
from stream_app.inputs.decoder import Record, Unwrapper, places_of
from stream_app.inputs.formats import debezium
from stream_app.inputs.problems import Problem
from stream_app.inputs.raw import Event, RawEvents
from stream_app.inputs.unavailable import is_unavailable
from stream_app.inputs.verdicts import Verdicts
from stream_app.series import Mask, only
from stream_app.settings import Settings
from stream_app.settings.source import folded

NO_KEY = Problem("missing_field", "a tombstone has no key, so it names no item")

_encode = msgspec.json.Encoder(enc_hook=str, decimal_format="number").encode


class CatalogDecoder:
    """A record is kept whole, so that a board on another of its fields needs no replay."""

    def __init__(self, settings: Settings) -> None:
        self._mapper = CatalogMapper(settings)
        self._unwrapper = Unwrapper(settings.catalog_input, self._mapper.layouts)
        self._named = {folded(name) for path in self._mapper.named for name in (path, path.partition(".")[0])}

    def events(self, records: Sequence[Record]) -> RawEvents:
        events = self._unwrapper.events(records)
        for row, (reason, message) in events.problems.items():
            events.problems[row] = Problem(reason, message.replace("input.format", "catalog.format"))
        return events

    def decode(self, records: Sequence[Record], partition: int | pl.Series, now: int) -> pl.DataFrame:
        """A row for each record, in order."""
        events = self.events(records)
        verdicts = Verdicts(len(records))
        if isinstance(events, debezium.Rows):
            keys = events.keys
            products, problems = self._mapper.products(events)
            verdicts.reject(events.problems)
            verdicts.decide(events.ops.among("m"), "ignored")
            verdicts.decide(events.ops.among("d"), "delisted")
        else:
            keys = [record.key for record in records]
            products, problems = self._mapper.products(events, list(map(_as_item, keys)))
            is_tombstone = np.array(
                [record.value is None and not hasattr(record, "reason") for record in records], bool
            )
            verdicts.reject(problem_at(is_tombstone & ~np.array(list(map(bool, keys)), bool), NO_KEY))
            verdicts.decide(is_tombstone, "delisted")
        verdicts.reject(problems)
        verdicts.decide(verdicts.open, "listed")

        lists = verdicts.acts("list")
        places = places_of(records)
        table = {
            "item": only(products["item"], lists),
            "of_catalog": pl.repeat(True, len(records), eager=True),
            "key": pl.Series(keys, dtype=pl.Binary),
            "parent": only(products["parent"], lists),
            "catalog_boards": only(products["boards"], lists),
            "ts": places["timestamp"] * 1000,
        }
        changes = pl.DataFrame(verdicts.columns() | table | self._documents(events, lists)).hstack(places)
        is_filtered = pl.Series(lists) & ~products["listed"]  # and stored all the same, as the filter may change
        return changes.with_columns(outcome=pl.when(~is_filtered).then("outcome").fill_null("delisted"))

    def _documents(self, events: RawEvents, rows: Mask) -> dict[str, pl.Series]:
        objects = [record if is_kept else None for record, is_kept in zip(events.objects, rows.tolist(), strict=True)]
        is_row = isinstance(events, debezium.Rows)
        unchanged = [_unchanged(record) if record and is_row else [] for record in objects]
        documents = [
            None if each is None else self._document(each, left) for each, left in zip(objects, unchanged, strict=True)
        ]
        return {
            "document": pl.Series(documents, dtype=pl.Binary).cast(pl.String),
            "unchanged": pl.Series(["\0".join(fields) or None for fields in unchanged], dtype=pl.String),
        }

    def _document(self, record: Event, unchanged: list[str]) -> bytes:
        """Without long values that no setting names, such as a description."""
        document = _encode(record)
        if len(document) <= limits.CATALOG_VALUE_BYTES and not unchanged:
            return document
        changed = {name: value for name, value in record.items() if name not in unchanged}
        return _encode({name: value for name, value in changed.items() if self._is_kept(name, value)})

    def _is_kept(self, name: str, value: object) -> bool:
        return folded(name) in self._named or len(_encode(value)) <= limits.CATALOG_VALUE_BYTES


def _unchanged(row: Event) -> list[str]:
    return [name for name, value in row.items() if is_unavailable(value)]


def _as_item(key: bytes | None) -> str | None:
    """A key that is plain text, or text in JSON."""
    text = (key or b"").decode(errors="replace").strip('"')
    return text if text.isprintable() and "\ufffd" not in text and not text.startswith("{") else None
