"""What an `exclude` or `include` names: a user, or an item and a period."""

import polars as pl

from stream_app.inputs.columns import part, problem_at
from stream_app.inputs.problems import Problem, Problems
from stream_app.inputs.raw import RawEvents
from stream_app.inputs.times import times
from stream_app.series import Mask, present

BOUNDS = ("from", "to")

NOTHING = Problem("missing_field", "an exclusion names no item, and no user outside input.nobody")
BOTH = Problem("ambiguous", "an exclusion names a user and also an item, from or to; a user is excluded everywhere")
NO_PERIOD = Problem("missing_field", "an exclusion of an item needs the times from and to")
EMPTY_PERIOD = Problem("bad_time", "an exclusion's from is not before its to")


def periods(
    events: RawEvents, rows: Mask, has_item: Mask, has_user: Mask, date_order: str | None
) -> tuple[dict[str, pl.Series], Problems]:
    """The columns `from` and `to` for these rows. Where an exclusion could mean two things, it is rejected."""
    if not rows.any():
        return {}, {}
    bounds = {}
    unreadable: Problems = {}
    for name in BOUNDS:
        bounds[name], problems = times(part(events.other(name), rows), date_order)
        unreadable |= {row: _about(name, problem) for row, problem in problems.items()}
    has_from = present(bounds["from"])
    has_to = present(bounds["to"])
    return bounds, (  # a later problem replaces an earlier one
        problem_at((bounds["from"] >= bounds["to"]).fill_null(False).to_numpy(), EMPTY_PERIOD)
        | problem_at(rows & has_item & ~(has_from & has_to), NO_PERIOD)
        | unreadable
        | problem_at(rows & has_user & (has_item | has_from | has_to), BOTH)
        | problem_at(rows & ~has_user & ~has_item, NOTHING)
    )


def _about(bound: str, problem: Problem) -> Problem:
    """The problem of a time, without its advice on the field `ts`."""
    return Problem(problem.reason, f"in {bound}, {problem.message.removesuffix('; check input.fields.ts')}")
