"""Single records in Kafka's format 2, for those that aiokafka's parser refuses or must not be given."""

from collections.abc import Sequence
from typing import NamedTuple

from aiokafka.record.util import decode_varint_py

from stream_app.outcomes import Reason


class Salvaged(NamedTuple):
    offset: int
    timestamp: int | None
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes | None]]


class Unreadable(NamedTuple):
    """Stands in for a record that cannot be opened. Its value is one that every format rejects."""

    offset: int
    timestamp: int | None
    reason: Reason
    message: str
    key: None = None
    value: bytes = b"\xff"
    headers: Sequence[tuple[str, bytes | None]] = ()


class Cursor:
    """Reads a record's fields in turn. It raises IndexError or ValueError at bytes that are no such field."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self.position = 0

    def number(self) -> int:
        value: int
        value, self.position = decode_varint_py(self._data, self.position)
        return value

    def field(self) -> bytes | None:
        if (length := self.number()) < 0:
            return None
        start = self.position
        self.position += length
        if self.position > len(self._data):
            raise ValueError("a field runs past the end of its record")
        return self._data[start : self.position]

    def deltas(self) -> tuple[int, int]:
        """What a record starts with: its offset and timestamp, counted from those of its batch."""
        self.position += 1  # its attributes, which Kafka does not use
        timestamp = self.number()
        return self.number(), timestamp

    def contents(self) -> tuple[bytes | None, bytes | None, list[tuple[str, bytes | None]]]:
        """The key, value and headers. A header's name is read as Java's client reads it, whatever its bytes."""
        key = self.field()
        value = self.field()
        headers = [((self.field() or b"").decode(errors="replace"), self.field()) for _ in range(self.number())]
        return key, value, headers


def whole_records(data: bytes, most_bytes: int) -> tuple[int, int]:
    """How many whole records lie within the first `most_bytes` of the data, and where they end."""
    limit = min(len(data), most_bytes)
    count = 0
    end = 0
    try:
        while end < limit:
            length, start = decode_varint_py(data, end)
            if length <= 0 or start + length > limit:
                break
            count += 1
            end = start + length
    except IndexError, ValueError:  # the next length is cut off, or is no number
        pass
    return count, end
