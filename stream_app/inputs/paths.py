"""A path such as review.stars or scores.0 leads into objects, lists, and text that holds either as JSON."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from stream_app.inputs.formats.documents import parse
from stream_app.inputs.problems import Invalid, Problem, Problems
from stream_app.inputs.unavailable import UNAVAILABLE, is_unavailable


class Paths:
    """Follows paths through one batch. A text is parsed once, however many paths and rows lead into it."""

    def __init__(self) -> None:
        self.problems: Problems = {}
        self._opened: Callable[[str], object] = cache(opened)

    def follow(self, values: Sequence[Any], path: str) -> Sequence[Any]:
        """What each value holds at the path, or None."""
        for step in path.split("."):
            members = [value.get(step) if type(value) is dict else None for value in values]
            if None in members:  # from a list or a text, perhaps
                members = [
                    self._member(values[row], step, row) if member is None else member
                    for row, member in enumerate(members)
                ]
            values = members
        return values

    def _member(self, value: object, step: str, row: int) -> object:
        if value is None:
            return None
        if is_unavailable(value):
            return UNAVAILABLE
        try:
            holder = self._opened(value) if type(value) is str else value
        except Invalid as error:
            message = f"the text that should hold {step[:40]!r} cannot be read: {error}"
            self.problems[row] = Problem("missing_field", message)
            return None
        if type(holder) is dict:
            return holder.get(step)
        try:
            return holder[int(step)] if type(holder) is list else None
        except IndexError, ValueError:
            return None


def opened(text: str) -> object:
    """The object or list that a text holds as JSON, or else the text. A broken object raises `Invalid`.

    >>> opened('{"spam": false}'), opened("[1, 2]"), opened("[deleted]")
    ({'spam': False}, [1, 2], '[deleted]')
    """
    start = text.lstrip()[:1]
    try:
        return parse(text.encode()) if start in ("{", "[") else text
    except Invalid:
        if start == "{":
            raise
        return text
