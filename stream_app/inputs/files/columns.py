"""Whole columns at once, for speed. Only rows that are surely plain ratings are settled here.

The rules are the mapper's, applied to each distinct value. Any other row gets a null, and goes to the mapper itself.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import polars as pl

from stream_app import limits
from stream_app.inputs.changes import Invalid
from stream_app.inputs.files.delimited import OVERFLOW
from stream_app.inputs.layout import Layout
from stream_app.inputs.mapping import Mapper
from stream_app.inputs.templates import Templates, Values
from stream_app.inputs.times import EARLIEST, FUTURE, LATEST, MILLISECONDS_BELOW, SECONDS_BELOW, as_datetime, to_time
from stream_app.inputs.values import UNRATED, quoted, to_id, to_number

ISO = r"^[12][0-9]{3}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9]{2}:[0-5][0-9](\.[0-9]{1,6})?(Z|[+-][01][0-9]:[0-9]{2})?)?$"
ISO_FORMATS = ("%FT%T%.f%#z", "%FT%T%.f", "%F %T%.f%#z", "%F %T%.f", "%F")
COUNT = re.compile(r"(\d{1,12})(?:[.,]00?)?|([1-9]\d{0,2}(?:[,.'’ \u00a0\u202f]\d{3}){1,3})", re.ASCII)


def judged(column: pl.Series, rule: Callable[[Any], object], kind: Any) -> pl.Series:
    """The rule's result for each value, or null where it objects."""

    def verdict(value: object) -> Any:
        try:
            return rule(value)
        except Invalid:
            return None

    if column.dtype.is_nested() or column.null_count() == len(column):
        return pl.repeat(verdict(None), len(column), dtype=kind, eager=True).set(column.is_not_null(), None)
    if column.dtype == pl.String:  # the first rows mostly show every value, which halves the work
        distinct = column.head(2000).unique().drop_nulls()
        if not (places := column.cast(pl.Enum(distinct), strict=False).to_physical()).has_nulls():
            return pl.Series(list(map(verdict, distinct)), dtype=kind).gather(places)
    distinct = column.unique()
    return column.replace_strict(distinct, pl.Series(list(map(verdict, distinct)), dtype=kind))


def ids(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String and not column.dtype.is_integer():
        return judged(column, lambda value: to_id(value, "id"), pl.String)
    text = column.cast(pl.String)
    too_long = text.str.len_bytes() > limits.ID_BYTES
    return text.set(too_long, None) if too_long.any() else text


def times(column: pl.Series, date_order: str | None) -> pl.Series:
    """Microseconds. Whole Unix times and strict ISO 8601 are too many to judge one by one."""
    if isinstance(column.dtype, pl.Datetime):
        return column.dt.epoch("us")
    if column.dtype == pl.String or column.dtype.is_integer():
        whole = column.cast(pl.Int64, strict=False)
        if not whole.has_nulls() and whole.is_between(0, SECONDS_BELOW - 1).all():
            return whole * 10**6
        number = pl.lit(whole)
        unit = pl.when(number < SECONDS_BELOW).then(10**6).when(number < MILLISECONDS_BELOW).then(10**3).otherwise(1)
        ts = pl.select(pl.when(number >= 0).then(number * unit)).to_series()
    else:
        ts = pl.repeat(None, len(column), dtype=pl.Int64, eager=True)
    if column.dtype == pl.String and ts.null_count() > column.null_count():
        strict = column.set(~column.str.contains(ISO).fill_null(False), None)
        for form in ISO_FORMATS:
            if (left := strict.set(ts.is_not_null(), None)).count():
                ts = ts.fill_null(left.str.to_datetime(form, time_unit="us", strict=False, cache=False).dt.epoch("us"))
    if ts.null_count() > column.null_count():
        rest = column.zip_with(ts.is_null(), column.clear(len(column)))
        ts = ts.fill_null(judged(rest, lambda value: to_time(value, date_order), pl.Int64))
    return ts


def to_count(value: object) -> int:
    """A whole number of ratings, perhaps with its thousands set off."""
    text = "0" if value is None else str(value)
    if re.fullmatch(r"\d{1,3}\.000", text):
        raise Invalid("ambiguous", f"the count {text} could be in thousands or have decimals; write it in plain digits")
    if "e" in text.lower() and (number := to_number(text)) is not None and number.is_integer():
        text = f"{number:.0f}"  # as R and NumPy write it: 1e+05
    if not (found := COUNT.fullmatch(text)):
        raise Invalid("bad_rating", f"the count {quoted(value)} is not a whole number of ratings; check --counts")
    return int(found[1] or re.sub(r"\D", "", found[2]))


def board_columns(templates: Templates, values: Values) -> tuple[str, str]:
    """The filled boards, each between NULs; and the fields that fill them, as members of a JSON object."""
    boards, _ = templates.fill(values)
    fields = {}
    for (field, is_time), value in sorted(zip(templates.slots, values, strict=True), key=lambda pair: not pair[0][1]):
        if field in templates.fields and value is not None:
            fields[field] = as_datetime(value).isoformat() if is_time and isinstance(value, int) else value
    return "\0".join(["", *boards, ""]), msgspec.json.encode(fields)[1:-1].decode()


class PlainRows:
    """Reads the blocks of one table. `counts` names the columns of a histogram, where a row holds one."""

    def __init__(self, mapper: Mapper, layout: Layout, counts: Sequence[str], doubtful: Sequence[str]) -> None:
        self._mapper, self._layout, self._counts = mapper, layout, counts
        self._must_be_empty = [*doubtful, OVERFLOW]

    def read(self, frame: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
        """Every row as an event, and which of them are plain."""
        mapper = self._mapper
        given = {field: frame[column] for field, column in self._layout.fields.items() if column in frame.columns}
        events: dict[str, pl.Series] = {field: ids(given[field]) for field in ("item", "user", "id") if field in given}
        if "ts" in given:
            events["ts"] = times(given["ts"], mapper.source.date_order)
        plain = [events[field].is_not_null() | given[field].is_null() for field in events]
        plain += [events["item"].is_not_null(), *(frame[c].is_null() for c in self._must_be_empty if c in frame)]
        if "ts" in events:
            plain.append(events["ts"].is_between(EARLIEST, mapper.now + FUTURE).fill_null(True))

        if self._counts:
            counts = [judged(frame[column], to_count, pl.Int64) for column in self._counts]
            events["counts"] = pl.select(pl.concat_list(counts)).to_series()
            plain += [pl.select(pl.any_horizontal(frame[c].is_not_null() for c in self._counts)).to_series()]
            plain += [count.is_not_null() for count in counts]
        else:
            ratings = given.get("rating", frame[:, 0].clear(frame.height))
            events["level"] = judged(ratings, lambda rating: mapper.score_of(rating, None), pl.Int8)
            plain.append(events["level"] != UNRATED)
        if "action" in given:
            plain.append(judged(given["action"], lambda w: w is None or mapper.action_of(w) == "rate", pl.Boolean))
        for name, holds in mapper.conditions.items():
            plain.append(judged(frame[str(self._layout.others[name])], holds, pl.Boolean))
        if mapper.templates.slots:
            events |= self._boards(frame, events, plain)
        return pl.DataFrame(events), pl.select(pl.all_horizontal(plain).fill_null(False)).to_series()

    def _boards(self, frame: pl.DataFrame, events: dict[str, pl.Series], plain: list[pl.Series]) -> dict[str, Any]:
        templates, slots = self._mapper.templates, {}
        for number, (field, is_time) in enumerate(templates.slots):
            name = self._layout.others.get(field)
            given = frame[name] if name else events.get(field, events["item"].clear(frame.height))
            if is_time:
                ts = given.cast(pl.Int64) if field == "ts" else times(given, self._mapper.source.date_order)
                ts = ts.fill_null(self._mapper.now) if field == "ts" else ts
                value = (ts - ts % templates.grain).set(ts.abs().fill_null(0) > LATEST, None)
            else:
                value = judged(given, lambda each, field=field: templates.value_of(field, False, each), pl.String)  # type: ignore[misc]
            plain.append(value.is_not_null() | given.is_null())
            slots[str(number)] = value
        values = pl.DataFrame(slots)
        distinct = values.unique()
        filled = pl.DataFrame(
            map(self._filled, distinct.rows()), {"boards": pl.String, "fields": pl.String}, orient="row"
        )
        values = values.join(
            distinct.hstack(filled), on=list(slots), how="left", nulls_equal=True, maintain_order="left"
        )
        plain.append(values["boards"].is_not_null())
        return {"boards": values["boards"], "fields": values["fields"]}

    def _filled(self, values: Values) -> tuple[str | None, str | None]:
        try:
            return board_columns(self._mapper.templates, values)
        except Invalid:
            return None, None
