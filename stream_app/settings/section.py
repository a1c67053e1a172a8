"""What all tables of settings share."""

import re
from typing import Annotated

from msgspec import Meta, Struct

Name = Annotated[str, Meta(min_length=1)]
Count = Annotated[int, Meta(ge=1, le=10**9)]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A table of settings. A `ValueError` from `__post_init__` reaches the user with the table's name."""


def require_plain(what: str, name: str, most: int) -> None:
    if not re.fullmatch(r"[A-Za-z0-9._-]+", name) or len(name) > most:
        raise ValueError(f"{what} must be 1 to {most} letters, digits, dots, dashes or underscores")
