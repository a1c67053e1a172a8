"""How much each rating counts, by `[input.weight]`."""

import polars as pl

from stream_app.changes import SCHEMA, WHOLE
from stream_app.inputs.columns import judged, part
from stream_app.inputs.problems import Invalid, Problems
from stream_app.inputs.raw import RawEvents
from stream_app.inputs.values import comparable, quoted, to_number, to_word
from stream_app.series import Mask, nulls, only
from stream_app.settings.source import Weight

OR_DEFAULT = "or set input.weight.default"


def thousandths(weight: float) -> int:
    return round(weight * WHOLE)


class Weights:
    def __init__(self, setting: Weight) -> None:
        self.fields = [setting.field] if setting.field else []
        self._field = setting.field
        self._default = setting.default
        self._listed = {_spelling(value): weight for value, weight in setting.values.items()}

    def of(self, events: RawEvents, rows: Mask) -> tuple[pl.Series, Problems]:
        """The column `weight` for these rows."""
        if not self._field:
            return nulls(len(events), SCHEMA["weight"]), {}
        weights = judged(part(events.other(self._field), rows), self._weight)
        return only(weights.series(SCHEMA["weight"]), rows), weights.problems(rows)

    def _weight(self, value: object) -> int:
        weight = self._listed.get(_spelling(value)) if self._listed else self._number(value)
        if weight is not None:
            return thousandths(weight)
        if self._default is not None:
            return thousandths(self._default)
        if _spelling(value) is None:
            raise Invalid(
                "missing_field", f"there is no weight in {self._field}; check input.weight.field, {OR_DEFAULT}"
            )
        fault = "is unknown; list it in" if self._listed else "is not a number; weigh words with"
        raise Invalid("bad_weight", f"the weight {quoted(value)} {fault} input.weight.values, {OR_DEFAULT}")

    def _number(self, value: object) -> float | None:
        """A default does not cover true, false or a number out of range, since those show that a setting is wrong."""
        number = to_number(value)
        if isinstance(_spelling(value), bool) or (number is not None and not 0 <= number <= 1):
            fix = "say what it weighs in input.weight.values"
            raise Invalid("bad_weight", f"the weight {quoted(value)} is not a number from 0 to 1; {fix}")
        return number


def _spelling(value: object) -> object:
    """A value without what its spellings differ in: true, "TRUE" and 1 are one, as are "Gold" and "gold"."""
    return comparable(to_word(value) or "" if isinstance(value, str) else value)
