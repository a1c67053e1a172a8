"""What all tables of settings share."""

from typing import Annotated

from msgspec import Meta, Struct

Name = Annotated[str, Meta(min_length=1)]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A table of settings. A `ValueError` from `__post_init__` reaches the user with the table's name."""
