"""The rules for single values: ids, ratings, confidence weights and words. Topics and files share them."""

import math
import re
from base64 import b64decode
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any
from uuid import UUID

from stream_app import limits
from stream_app.inputs.changes import WHOLE, Invalid
from stream_app.settings import Scale

SAFE_LENGTH = limits.ID_BYTES // 4  # text of so many characters fits however it is encoded
UNRATED = -1
NUMBER = re.compile(r"[+-]?(?:\d{1,30}(?:[.,]\d{0,30})?|[.,]\d{1,30})(?:[eE][+-]?\d{1,2})?", re.ASCII)
BASE64_NUMBER = re.compile(r"[A-Za-z0-9+/]{2,7}==?")


def quoted(value: object) -> str:
    """A value for a message: short, and never the insides of an object."""
    if isinstance(value, dict | list | tuple):
        return "an object" if isinstance(value, dict) else "a list"
    text = repr(value) if isinstance(value, str | bytes) else str(value)
    return text if len(text) <= 40 else text[:37] + "..."


def to_id(value: object, field: str) -> str | None:
    """An id as text, or None if it is empty. The number 7, or 7.0, is the id "7"."""
    if isinstance(value, dict) and (number := to_number(value)) is not None:
        value = number
    if value is None or isinstance(value, str):
        text = value
    elif type(value) is int or isinstance(value, UUID):
        text = str(value)
    elif isinstance(value, float | Decimal) and -(2**53) < value < 2**53 and value == int(value):
        text = str(int(value))
    else:
        raise Invalid("bad_id", f"the {field} must be text or a whole number; check input.fields.{field}")
    if text and len(text) > SAFE_LENGTH and len(text.encode()) > limits.ID_BYTES:
        raise Invalid("bad_id", f"the {field} is longer than {limits.ID_BYTES} bytes; check input.fields.{field}")
    return text or None


def to_number(value: object) -> float | None:
    """A finite number, from a number or from text with a decimal point or comma."""
    if isinstance(value, str):
        return float(value.replace(",", ".")) if NUMBER.fullmatch(value := value.strip()) else None
    if isinstance(value, dict) and value.keys() == {"scale", "value"}:
        return connect_decimal(value["value"], value["scale"])
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool) and -1e200 < value < 1e200:
        return float(value)
    return None


def connect_decimal(unscaled: object, scale: object) -> float | None:
    """Kafka Connect's decimal: a big-endian two's complement integer, in base64 under JSON, times 10 ** -scale."""
    try:
        data = b64decode(unscaled, validate=True) if isinstance(unscaled, str) else unscaled
    except ValueError:
        return None
    if isinstance(data, bytes) and 0 < len(data) <= 64 and type(scale) is int and abs(scale) <= 100:
        return float(Decimal(int.from_bytes(data, signed=True)).scaleb(-scale))
    return None


def to_word(value: object) -> str | None:
    """A label or an action, without what spellings differ in."""
    if isinstance(value, str | int) and len(text := str(value)) <= limits.ID_BYTES:
        return " ".join(text.casefold().split())
    return None


def comparable(value: object) -> object:
    """A value as a filter sees it. A file holds only text, so "1.0" is 1, "True" is true and "" is null."""
    if isinstance(value, str):
        if value.lower() in ("true", "false"):
            return value.lower() == "true"
        padded = value[:1] == "0" and value[1:2].isdigit()  # an id such as 007
        return Decimal(value.replace(",", ".")) if not padded and NUMBER.fullmatch(value) else value or None
    if isinstance(value, float):
        return None if math.isnan(value) else Decimal(repr(value))
    return value if value is None or isinstance(value, int | Decimal) else str(value)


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


class Scores:
    """Reads ratings and confidence weights on one scale."""

    def __init__(self, scale: Scale, unrated: Sequence[float | str]) -> None:
        self.scale, self._levels = scale, scale.levels
        self._words = {to_word(label): level for level, label in enumerate(scale.labels)}
        self._words |= {to_word(value): UNRATED for value in unrated if isinstance(value, str)}
        self._unrated = {to_number(value) for value in unrated} - {None}
        self.empty_is_unrated = "" in unrated
        self.cached_level = lru_cache(maxsize=1024, typed=True)(self.level)  # typed, or True would pass as 1
        self._cached_shares = lru_cache(maxsize=8192, typed=True)(lambda *weights: self._shares(weights))

    def level(self, rating: object) -> int:
        """The rating's level, from 0, or UNRATED."""
        if (level := self._words.get(to_word(rating))) is not None:
            return level
        number = to_number(rating)
        if number is None or (isinstance(rating, str) and len(rating) > SAFE_LENGTH):
            fix = "check input.fields.rating, scale.labels and input.unrated"
            if isinstance(rating, str) and BASE64_NUMBER.fullmatch(rating):
                fix = "for a Debezium decimal, turn schemas on or set the connector's decimal.handling.mode to string"
            raise Invalid("bad_rating", f"the rating is {quoted(rating)}, not a number or a label; {fix}")
        if number in self._unrated:
            return UNRATED
        steps = (number - self.scale.min) / self.scale.step
        if not -0.5 < steps < self._levels - 0.5 or abs(steps - round(steps)) > 1e-4:  # room for 32-bit floats
            raise Invalid(
                "bad_rating", f"the rating {number:g} is off the scale {self.scale}; check scale and input.unrated"
            )
        return round(steps)

    def weights(self, confidence: object) -> list[float]:
        """One weight a level, from a list or from text such as "0 0 1 3 1"."""
        weights: list[Any] = [to_number(part) for part in listed(confidence)[: limits.LEVELS + 1]]
        if len(weights) != self._levels or None in weights or min(weights) < 0 or max(weights) == 0:
            raise Invalid(
                "bad_rating",
                f"confidence must list {self._levels} weights, none negative and not all 0; check scale",
            )
        return weights

    def shares(self, confidence: object) -> int | tuple[int, ...]:
        """The weights in thousandths, or the level that holds them all."""
        if type(confidence) is list and len(confidence) == self._levels and set(map(type, confidence)) <= {int, float}:
            return self._cached_shares(*confidence)
        return self._shares(confidence)

    def _shares(self, confidence: object) -> int | tuple[int, ...]:
        # Exact in the decimals as written, so that 0.1, 0.3 gives what 1, 3 gives.
        ratios = [Decimal(repr(weight)).as_integer_ratio() for weight in self.weights(confidence)]
        unit = math.lcm(*(denominator for _, denominator in ratios))
        shares = apportion([numerator * unit // denominator for numerator, denominator in ratios])
        return shares.index(WHOLE) if WHOLE in shares else shares


def listed(value: object) -> Sequence[object]:
    """The members of a list, or of text that spells one. Anything else has none."""
    if not isinstance(value, str):
        return value if isinstance(value, list | tuple) else ()
    text = value.strip("[] ").replace(", ", " ")
    parts = re.split(r"[\s;|]+", text)
    return parts if len(parts) > 1 else text.split(",")
