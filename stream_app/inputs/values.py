"""Single values as numbers, as words, and as a filter or a message sees them."""

import math
import re
from base64 import b64decode
from decimal import Decimal

from stream_app import limits

SAFE_LENGTH = limits.ID_BYTES // 4  # text of so many characters fits however it is encoded
CONNECT_DECIMAL = {"scale", "value"}  # the keys of one that carries its own scale
GO_ZERO_TIME = "0001-01-01T00:00:00Z"
NUMBER = re.compile(r"[+-]?(?:\d{1,30}(?:[.,]\d{0,30})?|[.,]\d{1,30})(?:[eE][+-]?\d{1,2})?", re.ASCII)
FULL_WIDTH = str.maketrans("０１２３４５６７８９．，＋－／", "0123456789.,+-/")


def quoted(value: object) -> str:
    """A value for a message: short, and never the insides of an object."""
    if isinstance(value, dict | list | tuple):
        return "an object" if isinstance(value, dict) else "a list"
    text = repr(value) if isinstance(value, str | bytes) else str(value)
    return text if len(text) <= 40 else text[:37] + "..."


def narrowed(text: str) -> str:
    """With ASCII for the full-width digits and signs of East Asian keyboards."""
    return text if text.isascii() else text.translate(FULL_WIDTH)


def to_number(value: object) -> float | None:
    """A finite number, from a number or from text with a decimal point or comma."""
    if isinstance(value, str):
        text = narrowed(value).strip()
        return float(text.replace(",", ".")) if NUMBER.fullmatch(text) else None
    if isinstance(value, dict) and value.keys() == CONNECT_DECIMAL:
        value = connect_decimal(value["value"], value["scale"])
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool) and -1e200 < value < 1e200:
        return float(value)
    return None


def connect_decimal(unscaled: object, scale: object) -> int | float | None:
    """Kafka Connect's decimal: a big-endian two's complement integer, in base64 under JSON, times 10 ** -scale.

    A whole number stays exact, as it may be an id.
    """
    try:
        data = b64decode(unscaled, validate=True) if isinstance(unscaled, str) else unscaled
    except ValueError:
        return None
    if isinstance(data, bytes) and 0 < len(data) <= 64 and type(scale) is int and abs(scale) <= 100:
        number = Decimal(f"{int.from_bytes(data, signed=True)}e{-scale}")
        return int(number) if number == int(number) else float(number)
    return None


def to_word(value: object) -> str | None:
    """A label or an action, without what spellings differ in."""
    if isinstance(value, str | int) and len(text := str(value)) <= limits.ID_BYTES:
        return " ".join(text.casefold().split())
    return None


def comparable(value: object) -> object:
    """A value as a filter sees it. A file holds only text, so "1.0" is 1, "True" is true and "" is null."""
    if isinstance(value, str):
        if value == GO_ZERO_TIME:
            return None
        if value.lower() in ("true", "false"):
            return value.lower() == "true"
        padded = value[:1] == "0" and value[1:2].isdigit()  # an id such as 007
        return Decimal(value.replace(",", ".")) if not padded and NUMBER.fullmatch(value) else value or None
    if isinstance(value, float):
        return None if math.isnan(value) else Decimal(repr(value))
    return value if value is None or isinstance(value, int | Decimal) else str(value)
