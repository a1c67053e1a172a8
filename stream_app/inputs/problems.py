"""Why an event is rejected."""

from typing import NamedTuple

from stream_app.outcomes import Reason


class Problem(NamedTuple):
    """The message is short, names the fix, and never quotes a user's id."""

    reason: Reason
    message: str


Problems = dict[int, Problem]  # by row


class Invalid(Exception):
    """How the rule for a single value objects. Over a column, its problem becomes a value."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.problem = Problem(reason, message)
