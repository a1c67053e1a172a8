"""Which of an event's keys, or a file's columns, holds each field."""

from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

from stream_app.inputs.changes import Invalid
from stream_app.inputs.values import quoted
from stream_app.settings.source import USUAL_NAMES, folded

Event = dict[Any, Any]
_USUAL = {field: {folded(name) for name in names} for field, names in USUAL_NAMES.items()}


class Layout:
    """The keys that hold our fields, and the `others` that filters and templates name. None stands for absent."""

    __slots__ = ("fields", "keys", "others", "pick")

    def __init__(self, keys: tuple[str, ...], mapped: Mapping[str, str], others: Sequence[str]) -> None:
        self.keys = keys
        chosen = {field: named(path, keys) if path else None for field, path in mapped.items()}
        free = [key for key in keys if key not in chosen.values()]
        self.fields = {field: chosen[field] if field in chosen else _usual(field, free) for field in USUAL_NAMES}
        self.others = {name: named(name, keys) for name in others}
        self.pick = itemgetter(*self.fields.values())

    @property
    def chosen(self) -> tuple[str | None, ...]:
        return (*self.fields.values(), *self.others.values())


class Layouts(dict[tuple[str, ...], Layout]):
    """Each set of keys is worked out once. A topic's events come in few shapes."""

    def __init__(self, mapped: Mapping[str, str], others: Sequence[str]) -> None:
        self._mapped, self._others = mapped, others
        self._held = 0

    def __missing__(self, keys: tuple[str, ...]) -> Layout:
        layout = Layout(keys, self._mapped, self._others)
        self._held += 1000 + sum(64 + len(key) for key in keys)  # roughly, in bytes
        if self._held > 2**24:
            self.clear()
            self._held = 0
        self[keys] = layout
        return layout


def named(name: str, keys: Sequence[str], field: str | None = None) -> str | None:
    return name if name in keys else _only([key for key in keys if folded(key) == folded(name)], field)


def _usual(field: str, keys: Sequence[str]) -> str | None:
    return named(field, keys, field) or _only([key for key in keys if folded(key) in _USUAL[field]], field)


def _only(candidates: Sequence[str], field: str | None) -> str | None:
    if len(candidates) > 1:
        both = f"both {quoted(candidates[0])} and {quoted(candidates[1])}"
        fix = f"could be the {field}; set input.fields.{field}" if field else "match a setting; spell it exactly"
        raise Invalid("ambiguous", f"{both} {fix}")
    return candidates[0] if candidates else None


def dig(value: Any, path: Sequence[str]) -> Any:
    """The value at a path into objects and lists, or None."""
    try:
        for step in path:
            value = value[int(step)] if type(value) is list else value[step]
    except (LookupError, TypeError, ValueError):
        return None
    return value
