"""What only files have: counts or weights in a column for each level, and values that are kept as given."""

import re
from collections.abc import Sequence

import msgspec
import numpy as np
import polars as pl

from stream_app.inputs.columns import judged, part, problem_at
from stream_app.inputs.mapper import Mapper
from stream_app.inputs.problems import Invalid, Problem, Problems
from stream_app.inputs.raw import RawEvents
from stream_app.inputs.templates import Slot
from stream_app.inputs.times import as_datetime
from stream_app.inputs.values import narrowed, quoted, to_number
from stream_app.series import Mask

COUNT = re.compile(r"(\d{1,12})(?:[.,]00?)?|([1-9]\d{0,2}(?:[,.'’ \u00a0\u202f]\d{3}){1,3})", re.ASCII)
NO_COUNTS = Problem("missing_field", "there are no counts; check --counts")


def counts_in(events: RawEvents, names: Sequence[str], rows: Mask) -> tuple[pl.Series, Problems]:
    """Each event's histogram. Only these rows must have one."""
    levels = [judged(events.other(name), _count) for name in names]
    problems = problem_at(rows & np.logical_and.reduce([level.among(None) for level in levels]), NO_COUNTS)
    for level in reversed(levels):
        problems |= level.problems(rows)
    return pl.select(counts=pl.concat_list(level.series(pl.Int64).fill_null(0) for level in levels))["counts"], problems


def _count(value: object) -> int | None:
    """A whole number of ratings, perhaps with its thousands set off."""
    if value is None:
        return None
    text = narrowed(str(value))
    if re.fullmatch(r"\d{1,3}\.000", text):
        raise Invalid("ambiguous", f"the count {text} could be in thousands or have decimals; write it in plain digits")
    if "e" in text.lower() and (number := to_number(text)) is not None and number.is_integer():
        text = f"{number:.0f}"  # as R and NumPy write it: 1e+05
    if not (found := COUNT.fullmatch(text)):
        raise Invalid("bad_rating", f"the count {quoted(value)} is not a whole number of ratings; check --counts")
    return int(found[1] or re.sub(r"\D", "", found[2]))


def confidence_in(events: RawEvents, names: Sequence[str]) -> list[object]:
    """Each event's weights as one list, in which an empty one is 0."""
    rows = zip(*(list(events.other(name)) for name in names), strict=True)
    return [[weight or 0 for weight in row] if row.count(None) < len(row) else None for row in rows]


def given_columns(events: RawEvents, mapper: Mapper, actions: pl.Series) -> list[pl.Series]:
    """`weights`: a rating's confidence as given. `fields`: what fills its templates, as members of a JSON object."""
    columns = []
    if "confidence" in events.fields:
        rates = (actions == "rate").fill_null(False).to_numpy()
        spread = rates & judged(events.column("rating"), lambda rating: rating in (None, "")).among(True)
        weights = judged(part(events.fields["confidence"], spread), mapper.scores.weights)
        columns.append(weights.series(pl.List(pl.Float64)).rename("weights"))
    # Where a field is used both as a time and as text, its text comes last and serves for both.
    slots = [slot for slot in mapper.templates.slots if slot.field in events.others]
    if slots := sorted(slots, key=lambda slot: not slot.is_time):
        placed = actions.is_in(["rate", "announce"]).fill_null(False).to_numpy()
        values = {
            str(slot): mapper.templates.values(slot, part(events.others[slot.field], placed))[0] for slot in slots
        }
        members = judged(pl.DataFrame(values), lambda row: _members(slots, row))
        columns.append(members.series(pl.String).rename("fields"))
    return columns


def _members(slots: Sequence[Slot], values: Sequence[object]) -> str | None:
    fields = {slot.field: _as_given(value) for slot, value in zip(slots, values, strict=True) if value is not None}
    return msgspec.json.encode(fields)[1:-1].decode() or None


def _as_given(value: object) -> object:
    if isinstance(value, int):
        return as_datetime(value).isoformat()
    return value.split("\0") if isinstance(value, str) and "\0" in value else value
