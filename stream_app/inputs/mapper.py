"""From events' fields to the table of changes: the one mapping and validation, for topics and files alike."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_app.changes import Action, EventAction
from stream_app.inputs.columns import judged, part, problem_at
from stream_app.inputs.exclusions import BOUNDS, periods
from stream_app.inputs.filters import Filter
from stream_app.inputs.ids import ids, without_nobody
from stream_app.inputs.items import item_ids
from stream_app.inputs.layout import EARLIER_TS, Layout, Layouts
from stream_app.inputs.problems import Invalid, Problem, Problems
from stream_app.inputs.raw import RawEvents
from stream_app.inputs.scores import UNRATED, Scores
from stream_app.inputs.templates import Templates
from stream_app.inputs.times import times, too_late
from stream_app.inputs.unavailable import left_out
from stream_app.inputs.values import quoted, to_word
from stream_app.inputs.verdicts import OUTCOME_OF, Verdicts
from stream_app.inputs.weights import Weights
from stream_app.series import integers, only, present
from stream_app.settings.source import Input, Scale

# The actions that have a use for each id
USES: dict[str, tuple[Action, ...]] = {
    "item": ("rate", "retract", "announce", "hide", "show", "exclude", "include"),
    "user": ("rate", "retract", "erase_user", "exclude", "include"),
    "review_id": ("rate", "retract"),
    "id": ("rate", "retract"),
}
BOARD = "board"  # the field in which retire_board names it

RETIRES_NO_BOARD = Problem("missing_field", "retire_board names no board")
FUTURE = Problem("bad_time", "the time lies over a day in the future; check input.fields.ts and the clocks")
ERASES_NO_USER = Problem("missing_field", "erase_user names no user; set input.fields.user")
ERASES_NOBODY = Problem(
    "missing_field", "erase_user names a user in input.nobody, whose ratings are kept as no user's; check input.nobody"
)
RETRACTS_NOTHING = Problem("missing_field", "a retraction names no user or id; set input.fields.user, review_id or id")


class Mapper:
    """Understands events under one set of settings. It keeps nothing from one call to the next.

    `more` names further keys that the caller wants found. With `optional_time`, an unusable time counts as none.
    """

    def __init__(self, source: Input, scale: Scale, more: Sequence[str] = (), *, optional_time: bool = False) -> None:
        self.source = source
        self.scores = Scores(scale, source.unrated)
        self.weights = Weights(source.weight)
        self.templates = Templates(source.templates, source)
        self.filter = Filter(source.filter)
        self.layouts = Layouts(
            source.fields.mapped, [*source.filter, *self.templates.fields, *self.weights.fields, *BOUNDS, BOARD, *more]
        )
        self._optional_time = optional_time
        self._actions: dict[str | None, str] = {action: action for action in get_args(EventAction)}
        self._actions |= {to_word(word): action for word, action in source.actions.items()}

    def changes(self, events: RawEvents, stamps: NDArray[np.int64] | int, now: int) -> pl.DataFrame:
        """A row for each event. `ts` is null where the event tells none.

        `stamps` are the times of the events' records, or 0 where unknown. They and `now` are in microseconds.
        """
        # An event's first verdict stands, so the order of these steps decides which fault a message names.
        verdicts = Verdicts(len(events))
        verdicts.reject(events.problems)
        if events.ignored is not None:
            verdicts.decide(events.ignored, "ignored")
        verdicts.reject(events.layouts.judged(self._ambiguity).problems())

        # 1. The action, and the filter. An event with an unknown action may still be filtered out.
        actions = judged(events.column("action"), self._action)
        fails = ~self.filter.passes(events)
        filtered = fails & ~actions.among(*OUTCOME_OF.keys() - {"rate"})
        verdicts.decide(actions.among("ignore"), "ignored")
        verdicts.decide(fails & actions.among("announce"), "filtered")
        verdicts.reject(actions.problems(~filtered))

        # 2. The ids and the time, which every action must have right.
        named = {}
        for field in USES:
            found = item_ids(events, self.source.fields) if field == "item" else ids(events.column(field), field)
            named[field], problems = found
            verdicts.reject(problems)
        names_user = present(named["user"])
        named["user"] = without_nobody(named["user"], self.source.nobody)
        own_ts, ts, problems = self._times(events, stamps, now)
        verdicts.reject(problems)

        # 3. Whether the event names what its action needs.
        has = {field: present(column) for field, column in named.items()}
        names_rating = has["review_id"] | (has["item"] & (has["user"] | has["id"]))
        erases = actions.among("erase_user")
        excludes = actions.among("exclude", "include")
        retracts = actions.among("retract")
        verdicts.decide(filtered, "filtered", retracts=names_rating)
        verdicts.reject(problem_at(erases & ~names_user, ERASES_NO_USER))
        verdicts.reject(problem_at(erases & ~has["user"], ERASES_NOBODY))
        period, problems = periods(events, excludes, has["item"], has["user"], self.source.date_order)
        verdicts.reject(problems)
        retires = actions.among("retire_board")
        retired, problems = ids(part(events.other(BOARD), retires), BOARD)
        verdicts.reject(problem_at(retires & ~present(retired), RETIRES_NO_BOARD) | problems)
        needs_item = ~erases & ~excludes & ~retires & ~(retracts & has["review_id"])
        verdicts.reject(events.layouts.judged(self._no_item).problems(verdicts.open & needs_item & ~has["item"]))
        verdicts.reject(problem_at(retracts & ~names_rating, RETRACTS_NOTHING))

        # 4. The rating, its weight and its boards.
        levels, shares, problems = self.scores.of(events, verdicts.open & actions.among("rate"))
        verdicts.reject(problems)
        verdicts.decide(integers(levels, 0) == UNRATED, "unrated", retracts=names_rating)
        verdicts.reject(left_out(events.others.values(), actions.among("rate", "announce")))
        weights, problems = self.weights.of(events, verdicts.open & actions.among("rate"))
        verdicts.reject(problems)
        placed = verdicts.open & actions.among("rate", "announce")
        boards, problems = self.templates.boards(events, named["item"], ts, placed)
        verdicts.reject(problems)
        for action, outcome in OUTCOME_OF.items():
            verdicts.decide(actions.among(action), outcome)

        # 5. The table, with nothing that its row's action has no use for.
        rates = verdicts.acts("rate")
        table = {field: only(column, verdicts.acts(*USES[field])) for field, column in named.items()}
        table["user"] = only(table["user"], has["item"] | erases | excludes)
        if events.default_ids is not None:
            unnamed = rates & ~has["id"] & ~has["review_id"]
            table["id"] = table["id"].fill_null(ids(part(events.default_ids, unnamed), "id")[0])
        table["retired"] = only(retired, verdicts.acts("retire_board"))
        table["ts"] = only(own_ts, ~verdicts.are("rejected", "ignored"))
        table["level"] = only(levels, rates)
        table["shares"] = only(shares, rates)
        table["weight"] = only(weights, rates)
        table |= {name: only(column, verdicts.acts("exclude", "include")) for name, column in period.items()}
        table |= {name: only(column, verdicts.acts("rate", "announce")) for name, column in boards.items()}
        filled = {name: column for name, column in table.items() if column.null_count() < len(column)}
        return pl.DataFrame(verdicts.columns() | filled)

    def _ambiguity(self, layout: Layout) -> Problem | None:
        problems = (each for name, each in layout.ambiguous.items() if not (name == "ts" and self._optional_time))
        return next(problems, None)

    def _action(self, word: object) -> str:
        """One of our actions, or "ignore"."""
        if word is None or word == "":
            return "rate"
        if action := self._actions.get(to_word(word)):
            return action
        fix = 'add it to input.actions, or set input.fields.action = ""'
        raise Invalid("bad_action", f"the action is {quoted(word)}, which is unknown; {fix}")

    def _times(
        self, events: RawEvents, stamps: NDArray[np.int64] | int, now: int
    ) -> tuple[pl.Series, NDArray[np.int64], Problems]:
        """The times that the events tell, and the same with a default for those that tell none."""
        own, problems = times(events.column("ts"), self.source.date_order)
        if EARLIER_TS in events.others:
            earlier, bad_earlier = times(part(events.others[EARLIER_TS], ~present(own)), self.source.date_order)
            own = own.fill_null(earlier)
            problems = bad_earlier | problems
        if self._optional_time:
            own = only(own, ~too_late(integers(own, 0), stamps, now))
            problems = {}
        known = own if events.default_times is None else own.fill_null(events.default_times)
        ts = (known.fill_null(pl.lit(stamps)) if known.has_nulls() else known).to_numpy()
        return own, ts, problem_at(too_late(ts, stamps, now), FUTURE) | problems

    def _no_item(self, layout: Layout) -> Problem:
        if self.source.fields.item_parts and layout.wrapper in (None, self.source.format):
            return Problem("missing_field", "a field of the item's template is empty; check input.fields.item")
        if "item" in layout.fields and not self.layouts.paths:
            return Problem("missing_field", "the item is empty; check input.fields.item")
        fix = "" if layout.wrapper in (None, self.source.format) else f' or input.format = "{layout.wrapper}"'
        return Problem("missing_field", f"there is no item; set input.fields.item{fix}")
