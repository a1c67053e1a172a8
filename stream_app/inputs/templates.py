"""Board names from templates such as genre:{category} and month:{ts:%Y-%m}."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import lru_cache, partial
from itertools import chain
from typing import NamedTuple, Self
from uuid import UUID

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_app import limits
from stream_app.changes import SCHEMA
from stream_app.inputs.columns import Column, Distinct, judged, part
from stream_app.inputs.paths import opened
from stream_app.inputs.problems import Invalid, Problem, Problems
from stream_app.inputs.raw import RawEvents
from stream_app.inputs.times import DAY, SECOND, as_datetime, times, with_days
from stream_app.series import Mask
from stream_app.settings import Settings
from stream_app.settings.source import FROM_CATALOG, Input, template_parts

TOO_LONG = Problem("bad_board", f"a board's name holds a NUL or over {limits.ID_BYTES} bytes; check input.boards")
TOO_MANY = Problem("bad_board", f"its lists name over {limits.BOARDS_A_RECORD} boards; check input.boards")


class Slot(NamedTuple):
    """A field, as a template uses it."""

    field: str
    is_time: bool


class Templates:
    """A field that holds a list fills one board for each value.

    `source` says how times are written. `split` is for the catalogue's templates: its fields whose text is a list.
    """

    def __init__(self, templates: Sequence[str], source: Input, split: Mapping[str, str] | None = None) -> None:
        self._source = source
        self._split = split
        self._templates = [template_parts(template) for template in templates]
        if split is not None:
            self._templates = [[_of_product(*each) for each in parts] for parts in self._templates]
        self._own = ("item", "ts") if split is None else ("item",)
        named = [(field, time_format) for parts in self._templates for _, field, time_format in parts if field]
        self.slots = list(dict.fromkeys(Slot(field, bool(time_format)) for field, time_format in named))
        self.fields = list(dict.fromkeys(field for field, _ in self.slots if field not in self._own))
        # Times are cut to what the formats can show, so that many events share one result.
        by_day = all(set(re.findall(r"%-?(.)", time_format)) <= set("YymdjUWVGubBaAF") for _, time_format in named)
        self._grain = DAY if by_day else SECOND
        self._cached_fill = lru_cache(maxsize=2 * limits.BOARDS)(self._fill)

    @classmethod
    def of_catalog(cls, settings: Settings) -> Self:
        return cls(settings.input.catalog_templates, settings.catalog_input, settings.catalog.split)

    def boards(
        self, events: RawEvents, items: pl.Series, ts: NDArray[np.int64], rows: Mask
    ) -> tuple[dict[str, pl.Series], Problems]:
        """The columns `boards` and `boards_skipped` for these rows."""
        if not self.slots:
            return {}, {}
        own = {"item": items, "ts": pl.Series(ts).cast(pl.Datetime("us"))}
        values: dict[str, pl.Series] = {}
        problems: Problems = {}
        for slot in self.slots:
            column = own[slot.field] if slot.field in self._own else events.other(slot.field)
            values[str(slot)], found = self.values(slot, part(column, rows))
            problems = found | problems
        filled = judged(pl.DataFrame(values), self._cached_fill)
        columns = {
            name: Distinct([each if type(each) is Problem else each[place] for each in filled.values], filled.places)
            for place, name in enumerate(("boards", "boards_skipped"))
        }
        return {name: column.series(SCHEMA[name]) for name, column in columns.items()}, filled.problems(rows) | problems

    def values(self, slot: Slot, column: Column) -> tuple[pl.Series, Problems]:
        """What fills the slot: texts joined by NUL, or microseconds."""
        if not slot.is_time:
            texts = judged(column, partial(self._texts, slot.field))
            return texts.series(pl.String), texts.problems()
        ts, problems = times(column, self._source.date_order)
        if self._source.format == "debezium":
            ts = with_days(ts)
        return ts - ts % self._grain, problems

    def _texts(self, field: str, value: object) -> str | None:
        if isinstance(value, str) and self._split is not None:
            value = _list_in(value)
            if isinstance(value, str) and (separator := self._split.get(field)):
                value = [part.strip() for part in value.split(separator)]
        texts = dict.fromkeys(_text(field, each) for each in (value if isinstance(value, list) else [value]))
        return "\0".join(filter(None, texts)) or None

    def _fill(self, values: Sequence[str | int | None]) -> tuple[str | None, int | None]:
        """The boards, and the number of templates skipped for want of a field. None stands for none of either."""
        names = [_names(parts, dict(zip(self.slots, values, strict=True))) for parts in self._templates]
        boards = dict.fromkeys(chain.from_iterable(names))
        if len(boards) > limits.BOARDS_A_RECORD:
            raise Invalid(*TOO_MANY)
        return "\0".join(boards) or None, names.count([]) or None


def _of_product(literal: str, field: str | None, time_format: str) -> tuple[str, str | None, str]:
    return literal, field and field.removeprefix(FROM_CATALOG), time_format


def _list_in(text: str) -> object:
    """A database's JSON column comes as text, and so does a list in a CSV file."""
    return opened(text) if text.startswith("[") else text


def _names(parts: Sequence[tuple[str, str | None, str]], values: dict[Slot, str | int | None]) -> list[str]:
    names = [""]
    for literal, field, time_format in parts:
        value = values[Slot(field, bool(time_format))] if field else ""
        if value is None:
            return []
        texts = value.split("\0") if isinstance(value, str) else [as_datetime(value).strftime(time_format)]
        if len(names) * len(texts) > limits.BOARDS_A_RECORD:
            raise Invalid(*TOO_MANY)
        names = [name + literal + text for name in names for text in texts]
    if any(len(name.encode()) > limits.ID_BYTES for name in names):
        raise Invalid(*TOO_LONG)
    return list(filter(None, names))


def _text(field: str, value: object) -> str | None:
    if value is None or isinstance(value, str):
        if value and (len(value) > limits.ID_BYTES or "\0" in value):
            raise Invalid(*TOO_LONG)
        return value or None
    if isinstance(value, float | Decimal):
        return repr(float(value)).removesuffix(".0")
    if isinstance(value, int | UUID):
        return str(value).lower()
    raise Invalid(
        "bad_board", f"the field {field} must be text, a number or a list to name a board; check input.boards"
    )
