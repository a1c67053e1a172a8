"""What has become of each event of a batch so far."""

from collections.abc import Iterable
from typing import get_args

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_app.changes import SCHEMA, Action
from stream_app.inputs.columns import Distinct
from stream_app.inputs.problems import Problems
from stream_app.outcomes import Outcome
from stream_app.series import Mask, nulls

OUTCOME_OF: dict[Action, Outcome] = {
    "rate": "rated",
    "retract": "retracted",
    "announce": "announced",
    "hide": "hidden",
    "show": "shown",
    "erase_user": "erased",
    "exclude": "excluded",
    "include": "included",
    "retire_board": "retired",
    "list": "listed",
    "delist": "delisted",
}
_ACTION_OF = {outcome: action for action, outcome in OUTCOME_OF.items()}
_OUTCOMES: list[Outcome] = list(get_args(Outcome))
_ACTIONS: list[Action | None] = [None, *get_args(Action)]


class Verdicts:
    """Each event's outcome and action. The first verdict on an event stands."""

    def __init__(self, height: int) -> None:
        self.open = np.ones(height, bool)  # the events with no verdict yet
        self._outcomes = np.zeros(height, np.uint8)
        self._actions = np.zeros(height, np.uint8)
        self._problems: Problems = {}

    def decide(self, rows: Mask, outcome: Outcome, *, retracts: Mask | bool = False) -> None:
        """Give these rows the outcome and its action. Those that it `retracts` get that action instead."""
        rows = rows & self.open
        if rows.any():
            self._outcomes[rows] = _OUTCOMES.index(outcome)
            self._actions[rows] = _ACTIONS.index(_ACTION_OF.get(outcome))
            self._actions[rows & retracts] = _ACTIONS.index("retract")
            self.open = self.open & ~rows

    def reject(self, problems: Problems) -> None:
        if problems:
            rows = np.zeros_like(self.open)
            rows[list(problems)] = True
            self._problems |= {row: problems[row] for row in np.flatnonzero(rows & self.open).tolist()}
            self.decide(rows, "rejected")

    def are(self, *outcomes: Outcome) -> Mask:
        return _among(self._outcomes, map(_OUTCOMES.index, outcomes))

    def acts(self, *actions: Action) -> Mask:
        return _among(self._actions, map(_ACTIONS.index, actions))

    def columns(self) -> dict[str, pl.Series]:
        columns = {
            "outcome": Distinct(_OUTCOMES, self._outcomes).series(SCHEMA["outcome"]),
            "action": Distinct(_ACTIONS, self._actions).series(SCHEMA["action"]),
        }
        if rows := sorted(self._problems):
            places = nulls(len(self.open), pl.UInt32).scatter(rows, np.arange(len(rows)))
            reasons, messages = zip(*map(self._problems.__getitem__, rows), strict=True)
            columns["reason"] = pl.Series(reasons, dtype=SCHEMA["reason"]).gather(places)
            columns["message"] = pl.Series(messages, dtype=SCHEMA["message"]).gather(places)
        return columns


def _among(codes: NDArray[np.uint8], wanted: Iterable[int]) -> Mask:
    mask: Mask = np.logical_or.reduce([codes == code for code in wanted])
    return mask
