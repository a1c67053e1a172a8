"""Which of an event's keys, or a table's columns, holds each field."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from stream_app.inputs.problems import Problem
from stream_app.inputs.values import quoted
from stream_app.settings.source import USUAL_NAMES, folded

_USUAL = {field: {folded(name) for name in names} for field, names in USUAL_NAMES.items()}
# Keys that give away a wrapped event, and its format
WRAPPERS = {"after": "debezium", "payload": "debezium", "specversion": "cloudevents"}


@dataclass(frozen=True)
class Layout:
    """The keys that hold our fields, and the `others` that filters and templates name. Absent ones are left out."""

    fields: dict[str, str]
    others: dict[str, str]
    ambiguous: dict[str, Problem]  # by the field or name that two keys could be
    wrapper: str | None  # the format that the keys suggest


class Layouts:
    """Finds the fields that settings have `mapped`, the rest under their usual names, and the `others`."""

    def __init__(self, mapped: Mapping[str, str], others: Sequence[str]) -> None:
        self._mapped = mapped
        self._others = others
        self.names = list(dict.fromkeys([*mapped.values(), *others]))  # all that the settings mention
        self.paths = [name for name in self.names if "." in name]
        self._sought = {folded(name) for name in [*self.names, *USUAL_NAMES, *WRAPPERS]}.union(*_USUAL.values())

    def relevant(self, keys: Sequence[str]) -> tuple[str, ...]:
        """The keys that have a bearing on the layout."""
        return tuple(key for key in keys if folded(key) in self._sought)

    def of(self, keys: Sequence[str]) -> Layout:
        folds = {key: folded(key) for key in keys}
        mapped = {field: _named(path, folds) if path else [] for field, path in self._mapped.items()}
        free = {key: fold for key, fold in folds.items() if [key] not in mapped.values()}
        fields = {field: mapped[field] if field in mapped else _usual(field, free) for field in USUAL_NAMES}
        others = {name: _named(name, folds) for name in self._others}
        ambiguous = {
            name: _ambiguity(found, name if name in fields and name not in mapped else None)
            for name, found in [*fields.items(), *others.items()]
            if len(found) > 1
        }
        wrapper = next((name for key, name in WRAPPERS.items() if key in folds), None)
        return Layout(_settled(fields), _settled(others), ambiguous, wrapper)


def _named(name: str, folds: Mapping[str, str]) -> list[str]:
    sought = folded(name)
    return [name] if name in folds else [key for key, fold in folds.items() if fold == sought]


def _usual(field: str, folds: Mapping[str, str]) -> list[str]:
    return _named(field, folds) or [key for key, fold in folds.items() if fold in _USUAL[field]]


def _settled(candidates: Mapping[str, list[str]]) -> dict[str, str]:
    return {name: keys[0] for name, keys in candidates.items() if len(keys) == 1}


def _ambiguity(keys: Sequence[str], field: str | None) -> Problem:
    fix = f"could be the {field}; set input.fields.{field}" if field else "match a setting; spell it exactly"
    return Problem("ambiguous", f"both {quoted(keys[0])} and {quoted(keys[1])} {fix}")
