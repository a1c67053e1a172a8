"""The rows of a file that are rejected: which of them stop the command, and with what advice."""

from collections import Counter

import polars as pl

from stream_app.errors import BadInput
from stream_app.inputs.columns import judged, part
from stream_app.inputs.files.batches import Batch
from stream_app.inputs.files.hints import SKIP, are_few, scale_hint
from stream_app.inputs.files.reading import for_files
from stream_app.inputs.problems import Problem
from stream_app.inputs.scores import rating_number
from stream_app.settings import Scale

SHOWN = 10  # bad rows named in a report


class BadRows:
    """The first one stops the command unless `skip` is set. If `tolerant`, not even an ambiguous one does."""

    def __init__(self, scale: Scale, *, skip: bool, tolerant: bool) -> None:
        self.first: list[tuple[str, Problem]] = []  # by place
        self._scale = scale
        self._skip = skip
        self._tolerant = tolerant
        self._off_scale: Counter[float] = Counter()
        self._fault: str | None = None  # held back until every rating has been seen

    def note(self, batch: Batch, changes: pl.DataFrame, file: str, *, several: bool) -> None:
        if "reason" not in changes:
            return
        bad = changes.select("reason", "message").with_row_index().drop_nulls()
        rejected = (changes["reason"] == "bad_rating").fill_null(False).to_numpy()
        numbers = judged(part(batch.events.column("rating"), rejected), rating_number).series(pl.Float64)
        self._off_scale.update(dict(numbers.drop_nulls().value_counts().rows()))
        for row, reason, message in bad.head(SHOWN - len(self.first)).rows():
            self.first.append((f"{file}, " * several + batch.place(row), Problem(reason, for_files(message))))
        if self._tolerant or self._fault:
            return
        # Skipping what is ambiguous would drop good rows by the thousand.
        fatal = bad.filter(reason="ambiguous") if self._skip else bad
        for row, reason, message in fatal.head(1).rows():
            fault = f"{file}, {batch.place(row)}: {for_files(message)}."
            if numbers[row] is not None and "is off the scale" in message:
                self._fault = fault.rpartition("; check ")[0] + "."
            elif reason == "ambiguous" or changes.height == 1:
                raise BadInput(fault)
            elif are_few(bad.height, changes.height):
                raise BadInput(f"{fault} {SKIP}")
            else:
                raise BadInput(f"{fault} {bad.height:,} of {changes.height:,} rows there are bad.")

    def conclude(self, changes: pl.DataFrame) -> list[str]:
        """Stops for a rating off the scale. If many such were let pass, returns the same advice."""
        if not self._off_scale:
            return []
        levels = changes["level"].drop_nulls().value_counts().rows()
        hint = scale_hint(self._off_scale, Counter({self._scale.values[at]: n for at, n in levels}), self._scale)
        if self._fault:
            raise BadInput(f"{self._fault} {hint}")
        return [] if are_few(self._off_scale.total(), changes.height) else [hint]
