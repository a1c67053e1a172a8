"""Which of an event's keys, or a table's columns, holds each field."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from stream_app.inputs.problems import Problem
from stream_app.inputs.values import quoted
from stream_app.settings.source import EVERYDAY_NAMES, USUAL_NAMES, fields_in, folded

_USUAL = {field: {folded(name) for name in names} for field, names in USUAL_NAMES.items()}
_EVERYDAY = {field: [folded(name) for name in names] for field, names in EVERYDAY_NAMES.items()}
EARLIER_TS = "ts of a row never updated"  # among a layout's `others`: it stands in for an empty updated_at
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
        self._item_parts = fields_in(mapped["item"]) if "{" in mapped.get("item", "") else []
        self._mapped = {**mapped, "item": ""} if self._item_parts else mapped
        self._others = [*others, *self._item_parts]
        self.names = list(dict.fromkeys([*self._mapped.values(), *self._others]))  # all that the settings mention
        self.paths = [name for name in self.names if "." in name]
        self._sought = {folded(name) for name in [*self.names, *USUAL_NAMES, *WRAPPERS]}
        self._sought.update(*_USUAL.values(), *_EVERYDAY.values())

    def relevant(self, keys: Iterable[str]) -> tuple[str, ...]:
        """The keys that have a bearing on the layout."""
        return tuple(key for key in keys if folded(key) in self._sought)

    def of(self, keys: Sequence[str]) -> Layout:
        folds = {key: folded(key) for key in keys}
        mapped = {field: _named(path, folds) if path else [] for field, path in self._mapped.items()}
        others = {name: _named(name, folds) for name in self._others}
        taken = [*mapped.values(), *(others[name] for name in self._item_parts)]
        free = {key: fold for key, fold in folds.items() if [key] not in taken}
        fields = {field: mapped[field] if field in mapped else _usual(field, free) for field in USUAL_NAMES}
        everyday = {field: _everyday(field, free) for field in _EVERYDAY if field not in mapped and not fields[field]}
        fields |= {field: found[:1] for field, found in everyday.items()}
        others[EARLIER_TS] = everyday.get("ts", [])[1:2]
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


def _everyday(field: str, folds: Mapping[str, str]) -> list[str]:
    """Best first. Beside `reviewId`, as in exports from Google Play, `userName` is a name that many people share."""
    found = [key for name in _EVERYDAY[field] for key in sorted(folds) if folds[key] == name]
    return [key for key in found if not (key == "userName" and "reviewId" in folds)]


def _settled(candidates: Mapping[str, list[str]]) -> dict[str, str]:
    return {name: keys[0] for name, keys in candidates.items() if len(keys) == 1}


def _ambiguity(keys: Sequence[str], field: str | None) -> Problem:
    fix = f"could be the {field}; set input.fields.{field}" if field else "match a setting; spell it exactly"
    return Problem("ambiguous", f"both {quoted(keys[0])} and {quoted(keys[1])} {fix}")
