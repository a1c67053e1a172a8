"""Boards of a calendar period, such as month:2027-01, and whether that period is over."""

import re
from datetime import UTC, datetime, timedelta

from stream_app import limits
from stream_app.settings import Input
from stream_app.settings.source import template_parts

NAMES_A_YEAR = re.compile(r"%-?[YyGgFDcxs]")  # else the period comes round again, as a weekday does


class Calendar:
    def __init__(self, source: Input) -> None:
        self._templates = [template_parts(each) for each in source.templates if NAMES_A_YEAR.search(each)]
        self._any_period: list[str] = []
        self._open_periods: list[str] = []

    def turn(self, now: float) -> bool:
        """Move to this Unix time. Returns whether another period has begun."""
        moment = datetime.fromtimestamp(now, UTC)
        ahead = moment + timedelta(seconds=limits.FUTURE_SECONDS)
        before = self._open_periods
        self._open_periods = [
            _pattern(parts, each, exact=True) for parts in self._templates for each in (moment, ahead)
        ]
        if self._open_periods != before:
            self._any_period = [_pattern(parts, moment, exact=False) for parts in self._templates]
        return self._open_periods != before

    def is_over(self, board: str) -> bool:
        def matches(patterns: list[str]) -> bool:
            return any(re.fullmatch(pattern, board, re.DOTALL) for pattern in patterns)

        return matches(self._any_period) and not matches(self._open_periods)


def _pattern(parts: list[tuple[str, str | None, str]], moment: datetime, *, exact: bool) -> str:
    """Of the names that a template gives at that moment; or, if not `exact`, at any time."""
    pattern = ""
    for literal, field, time_format in parts:
        pattern += re.escape(literal)
        if time_format:
            time = re.escape(moment.strftime(time_format))
            pattern += time if exact else re.sub(r"(\d+)|[A-Za-z]+", lambda run: r"\d+" if run[1] else r"\w+", time)
        elif field:
            pattern += ".+"
    return pattern
