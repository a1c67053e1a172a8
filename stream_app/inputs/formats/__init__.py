"""What wraps an event on a topic. A format is a function from records to the fields inside them."""

from collections.abc import Sequence
from typing import Protocol


class Record(Protocol):
    """A Kafka record."""

    @property
    def offset(self) -> int: ...
    @property
    def timestamp(self) -> int | None: ...  # milliseconds
    @property
    def key(self) -> bytes | None: ...
    @property
    def value(self) -> bytes | None: ...
    @property
    def headers(self) -> Sequence[tuple[str, bytes | None]]: ...
