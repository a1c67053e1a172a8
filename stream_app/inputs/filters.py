"""Which events pass a filter of the settings."""

from collections.abc import Callable, Mapping

import numpy as np

from stream_app.inputs.columns import judged
from stream_app.inputs.raw import RawEvents
from stream_app.inputs.unavailable import is_unavailable
from stream_app.inputs.values import comparable
from stream_app.series import Mask
from stream_app.settings.source import Nullness, Word


class Filter:
    def __init__(self, wanted: Mapping[str, Word | tuple[Word, ...] | Nullness]) -> None:
        self.conditions = {name: _condition(values) for name, values in wanted.items()}

    def passes(self, events: RawEvents) -> Mask:
        """A column that Debezium left out fails no condition, as that would retract the rating."""
        passes = np.ones(len(events), bool)
        for name, holds in self.conditions.items():
            values = judged(events.other(name), lambda value: value)
            passes &= values.where(holds) | values.where(is_unavailable)
        return passes


def _condition(wanted: Word | tuple[Word, ...] | Nullness) -> Callable[[object], bool]:
    if isinstance(wanted, Nullness):
        return lambda value: (comparable(value) is None) == wanted.is_null
    spelled = wanted if isinstance(wanted, tuple) else (wanted,)
    allowed = set(map(comparable, spelled))
    return lambda value: value in spelled or comparable(value) in allowed
