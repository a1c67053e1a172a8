"""Ratings and confidence weights, to levels and shares."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any

import msgspec
import polars as pl

from stream_app import limits
from stream_app.changes import WHOLE
from stream_app.inputs.columns import judged, part, problem_at
from stream_app.inputs.layout import Layout
from stream_app.inputs.problems import Invalid, Problem, Problems
from stream_app.inputs.raw import RawEvents
from stream_app.inputs.values import SAFE_LENGTH, narrowed, quoted, to_number, to_word
from stream_app.series import Mask
from stream_app.settings import Scale

UNRATED = -1  # in place of a level
BASE64_NUMBER = re.compile(r"[A-Za-z0-9+/]{2,7}==?")
# As pages show a rating: "4.0 out of 5 stars", "Rated 4/5" or "4 stars"
IN_WORDS = re.compile(r"(?:rated )?(?P<rating>[\d.,]+)(?: ?(?:out of|of|/) ?(?P<best>[\d.,]+))?(?: stars?)?", re.ASCII)
BOTH = Problem("ambiguous", 'both a rating and confidence are given; set input.fields.confidence = ""')


class Scores:
    """Reads ratings and confidence weights on one scale."""

    def __init__(self, scale: Scale, unrated: Sequence[float | str]) -> None:
        self._scale = scale
        self._levels = scale.levels
        self._words = {to_word(label): level for level, label in enumerate(scale.labels)}
        self._words |= {to_word(value): UNRATED for value in unrated if isinstance(value, str)}
        self._unrated = {to_number(value) for value in unrated} - {None}
        self._empty_is_unrated = "" in unrated

    def of(self, events: RawEvents, rows: Mask) -> tuple[pl.Series, pl.Series, Problems]:
        """The columns `level` and `shares` for these rows. A level may be UNRATED."""
        ratings = judged(part(events.column("rating"), rows), self._level)
        levels = ratings.series(pl.Int8)
        given = ~ratings.among(None)
        confidence = events.column("confidence")
        both = judged(part(confidence, given), lambda weights: len(_listed(weights)) == self._levels).among(True)
        problems = ratings.problems() | problem_at(both, BOTH)

        spreads = judged(part(confidence, rows & ~given), self._spread)
        shares = spreads.judged(lambda spread: spread if type(spread) is str else None).series(pl.String)
        problems |= spreads.problems()
        if (rows & ~given).any():
            neither = events.layouts.judged(self._no_rating)
            empty = rows & ~given & spreads.among(None)
            problems |= neither.problems(empty)
            levels = levels.fill_null(spreads.judged(lambda each: each if type(each) is int else None).series(pl.Int8))
            levels = levels.set(pl.Series(empty & neither.among(UNRATED)), UNRATED)
        return levels, shares, problems

    def weights(self, confidence: object) -> list[float]:
        """One weight a level, from a list or from text such as "0 0 1 3 1"."""
        weights: list[Any] = [to_number(member) for member in _listed(confidence)[: limits.LEVELS + 1]]
        if len(weights) != self._levels or None in weights or min(weights) < 0 or max(weights) == 0:
            raise Invalid(
                "bad_rating",
                f"confidence must list {self._levels} weights, none negative and not all 0; check scale",
            )
        return weights

    def _level(self, rating: object) -> int | None:
        """The rating's level, from 0, or UNRATED. None if it is empty."""
        if rating is None or rating == "":
            return None
        if (level := self._words.get(to_word(rating))) is not None:
            return level
        number = rating_number(rating)
        if number is None or (isinstance(rating, str) and len(rating) > SAFE_LENGTH):
            fix = "check input.fields.rating, scale.labels and input.unrated"
            if isinstance(rating, str) and BASE64_NUMBER.fullmatch(rating):
                fix = "for a Debezium decimal, turn schemas on or set the connector's decimal.handling.mode to string"
            raise Invalid("bad_rating", f"the rating is {quoted(rating)}, not a number or a label; {fix}")
        if (best := _in_words(rating, "best")) not in (None, self._scale.max):
            message = f"the rating {quoted(rating)} is out of {best:g}, but the scale is {self._scale}; check scale"
            raise Invalid("ambiguous", message)
        if number in self._unrated:
            return UNRATED
        steps = (number - self._scale.min) / self._scale.step
        if not -0.5 < steps < self._levels - 0.5 or abs(steps - round(steps)) > 1e-4:  # room for 32-bit floats
            raise Invalid(
                "bad_rating", f"the rating {number:g} is off the scale {self._scale}; check scale and input.unrated"
            )
        return round(steps)

    def _spread(self, confidence: object) -> int | str | None:
        return None if confidence is None or confidence == "" else _shares(*self.weights(confidence))

    def _no_rating(self, layout: Layout) -> int:
        if "rating" in layout.fields and self._empty_is_unrated:
            return UNRATED
        fix = 'to allow that, add "" to input.unrated' if "rating" in layout.fields else "set input.fields.rating"
        raise Invalid("missing_field", f"there is no rating; {fix}")


def rating_number(rating: object) -> float | None:
    """The number that a rating states.

    >>> rating_number("4.0 out of 5 stars"), rating_number("good")
    (4.0, None)
    """
    number = to_number(rating)
    return _in_words(rating, "rating") if number is None else number


def _in_words(rating: object, group: str) -> float | None:
    found = IN_WORDS.fullmatch(narrowed(to_word(rating) or ""))
    return to_number(found[group]) if found else None


@lru_cache(maxsize=8192)
def _shares(*weights: float) -> int | str:
    """The weights in thousandths as JSON, or the level that holds them all."""
    # Exact in the decimals as written, so that 0.1, 0.3 gives what 1, 3 gives.
    ratios = [Decimal(repr(weight)).as_integer_ratio() for weight in weights]
    unit = math.lcm(*(denominator for _, denominator in ratios))
    shares = apportion([numerator * unit // denominator for numerator, denominator in ratios])
    return shares.index(WHOLE) if WHOLE in shares else msgspec.json.encode(shares).decode()


def apportion(weights: Sequence[int]) -> tuple[int, ...]:
    """Shares that sum to WHOLE, by largest remainder; ties go to the lower level.

    >>> apportion([1, 1, 1])
    (334, 333, 333)
    """
    total = sum(weights)
    shares = [weight * WHOLE // total for weight in weights]
    by_remainder = sorted(range(len(weights)), key=lambda level: -(weights[level] * WHOLE % total))
    for level in by_remainder[: WHOLE - sum(shares)]:
        shares[level] += 1
    return tuple(shares)


def _listed(value: object) -> Sequence[object]:
    """The members of a list, or of text that spells one. Anything else has none."""
    if not isinstance(value, str):
        return value if isinstance(value, list | tuple) else ()
    text = value.strip("[] ").replace(", ", " ")
    parts = re.split(r"[\s;|]+", text)
    return parts if len(parts) > 1 else text.split(",")
