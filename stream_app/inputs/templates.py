"""Board names from templates such as genre:{category} and month:{ts:%Y-%m}."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from uuid import UUID

from stream_app import limits
from stream_app.inputs.changes import Invalid
from stream_app.inputs.times import as_datetime, to_time
from stream_app.settings.source import Input, template_parts

DAY, SECOND = 86_400 * 10**6, 10**6
DATES_BELOW = 100_000  # without its schema, Debezium's date is a number of days, which would pass for seconds
Values = tuple[str | int | None, ...]


class Templates:
    """Fills the templates from `values`: one for each of `slots`, as `value_of` gives it."""

    def __init__(self, source: Input) -> None:
        self._source = source
        self._fixed = source.fixed_boards
        self._templates = [template_parts(template) for template in source.templates]
        named = [(field, time_format) for parts in self._templates for _, field, time_format in parts if field]
        self.slots = list(dict.fromkeys((field, bool(time_format)) for field, time_format in named))  # name, is a time
        self.fields = list(dict.fromkeys(field for field, _ in self.slots if field not in ("item", "ts")))
        # Times are cut to what the formats can show, so that many events share one result.
        by_day = all(set(re.findall(r"%-?(.)", time_format)) <= set("YymdjUWVGubBaAF") for _, time_format in named)
        self.grain = DAY if by_day else SECOND
        self.fill = lru_cache(maxsize=2 * limits.BOARDS)(self._fill)

    def value_of(self, field: str, is_time: bool, value: object) -> str | int | None:
        if value is None or value == "":
            return None
        if not is_time:
            return _text(field, value)
        ts = value if field == "ts" and isinstance(value, int) else to_time(value, self._source.date_order)
        if 0 < ts < DATES_BELOW * SECOND and self._source.format == "debezium":
            ts = ts // SECOND * DAY
        return ts - ts % self.grain

    def _fill(self, values: Values) -> tuple[tuple[str, ...], int]:
        """The boards, and the number of templates skipped for want of a field."""
        names = [self._name(parts, dict(zip(self.slots, values, strict=True))) for parts in self._templates]
        return tuple(dict.fromkeys(name for name in names if name and name not in self._fixed)), names.count(None)

    def _name(
        self, parts: Sequence[tuple[str, str | None, str]], values: dict[tuple[str, bool], str | int | None]
    ) -> str | None:
        name = ""
        for literal, field, time_format in parts:
            value = values[field, bool(time_format)] if field else ""
            if value is None:
                return None
            name += literal + (value if isinstance(value, str) else as_datetime(value).strftime(time_format))
        if "\0" in name or len(name.encode()) > limits.ID_BYTES:
            raise _too_long()
        return name


def _text(field: str, value: object) -> str:
    if isinstance(value, str):
        if len(value) > limits.ID_BYTES:
            raise _too_long()
        return value
    if isinstance(value, float | Decimal):
        return repr(float(value)).removesuffix(".0")
    if isinstance(value, int | UUID):
        return str(value).lower()
    raise Invalid("bad_board", f"the field {field} must be text or a number to name a board; check input.boards")


def _too_long() -> Invalid:
    return Invalid("bad_board", f"a board's name holds a NUL or over {limits.ID_BYTES} bytes; check input.boards")
