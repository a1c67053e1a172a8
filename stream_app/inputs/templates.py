"""Board names from templates such as genre:{category} and month:{ts:%Y-%m}."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache, partial
from typing import NamedTuple
from uuid import UUID

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_app import limits
from stream_app.changes import SCHEMA
from stream_app.inputs.columns import Column, Distinct, Mask, judged, part
from stream_app.inputs.problems import Invalid, Problem, Problems
from stream_app.inputs.raw import RawEvents
from stream_app.inputs.times import DAY, SECOND, as_datetime, times, with_days
from stream_app.settings.source import Input, template_parts

TOO_LONG = Problem("bad_board", f"a board's name holds a NUL or over {limits.ID_BYTES} bytes; check input.boards")


class Slot(NamedTuple):
    """A field, as a template uses it."""

    field: str
    is_time: bool


class Templates:
    def __init__(self, source: Input) -> None:
        self._source = source
        self._fixed = source.fixed_boards
        self._templates = [template_parts(template) for template in source.templates]
        named = [(field, time_format) for parts in self._templates for _, field, time_format in parts if field]
        self.slots = list(dict.fromkeys(Slot(field, bool(time_format)) for field, time_format in named))
        self.fields = list(dict.fromkeys(field for field, _ in self.slots if field not in ("item", "ts")))
        # Times are cut to what the formats can show, so that many events share one result.
        by_day = all(set(re.findall(r"%-?(.)", time_format)) <= set("YymdjUWVGubBaAF") for _, time_format in named)
        self._grain = DAY if by_day else SECOND
        self._cached_fill = lru_cache(maxsize=2 * limits.BOARDS)(self._fill)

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
            column = own[slot.field] if slot.field in own else events.other(slot.field)
            values[str(slot)], found = self.values(slot, part(column, rows))
            problems = found | problems
        filled = judged(pl.DataFrame(values), self._cached_fill)
        columns = {
            name: Distinct([each if type(each) is Problem else each[place] for each in filled.values], filled.places)
            for place, name in enumerate(("boards", "boards_skipped"))
        }
        return {name: column.series(SCHEMA[name]) for name, column in columns.items()}, filled.problems(rows) | problems

    def values(self, slot: Slot, column: Column) -> tuple[pl.Series, Problems]:
        """What fills the slot: text, or microseconds."""
        if not slot.is_time:
            texts = judged(column, partial(_text, slot.field))
            return texts.series(pl.String), texts.problems()
        ts, problems = times(column, self._source.date_order)
        if self._source.format == "debezium":
            ts = with_days(ts)
        return ts - ts % self._grain, problems

    def _fill(self, values: Sequence[str | int | None]) -> tuple[str | None, int | None]:
        """The boards, and the number of templates skipped for want of a field. None stands for none of either."""
        names = [_name(parts, dict(zip(self.slots, values, strict=True))) for parts in self._templates]
        boards = dict.fromkeys(name for name in names if name and name not in self._fixed)
        return "\0".join(boards) or None, names.count(None) or None


def _name(parts: Sequence[tuple[str, str | None, str]], values: dict[Slot, str | int | None]) -> str | None:
    name = ""
    for literal, field, time_format in parts:
        value = values[Slot(field, bool(time_format))] if field else ""
        if value is None:
            return None
        name += literal + (value if isinstance(value, str) else as_datetime(value).strftime(time_format))
    if "\0" in name or len(name.encode()) > limits.ID_BYTES:
        raise Invalid(*TOO_LONG)
    return name


def _text(field: str, value: object) -> str | None:
    if value is None or isinstance(value, str):
        if value and len(value) > limits.ID_BYTES:
            raise Invalid(*TOO_LONG)
        return value or None
    if isinstance(value, float | Decimal):
        return repr(float(value)).removesuffix(".0")
    if isinstance(value, int | UUID):
        return str(value).lower()
    raise Invalid("bad_board", f"the field {field} must be text or a number to name a board; check input.boards")
