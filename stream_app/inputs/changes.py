"""What a record means, whatever its format: the one shape that the store is given."""

from collections.abc import Sequence
from typing import Literal, Protocol

from msgspec import Struct

Action = Literal["rate", "retract", "announce", "hide", "show", "erase_user"]
Reason = Literal[
    "malformed",
    "too_large",
    "missing_field",
    "ambiguous",
    "bad_id",
    "bad_rating",
    "bad_time",
    "bad_action",
    "bad_board",
    "too_many_boards",
]

WHOLE = 1000  # one rating, in the units of a share

# The `ts` of a row's change that tells no source time, such as a tombstone. Its place in the log decides: it replaces
# whatever is stored for the row and keeps that time, so a later re-insert wins whatever the connector's lag.
UNTIMED = 1 - 2**53

# The lowest bit of a row's `ts`, which whole milliseconds leave free. It marks a version that was written out of turn:
# a snapshot's read, or a resent dead letter. A snapshot is stamped after changes that it does not show, so the changes
# that follow it in its partition replace it whatever their time.
OUT_OF_TURN = 1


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


class Change(Struct, gc=False):
    """One validated event."""

    offset: int
    action: Action
    item: str  # empty for an erasure, and for the retraction of a row
    user: str | None
    id: str | None  # under blend it names the trial; without one, `ts` does
    ts: int  # microseconds since 1970
    score: int | tuple[int, ...] = 0  # the level, from 0, or shares that sum to WHOLE
    boards: tuple[str, ...] = ()  # filled templates, distinct; the fixed boards go without saying
    row: bytes | None = None  # the primary key, where a rating is a database row
    inserted: bool = False  # the row is new, so no other shard holds it


class Invalid(Exception):
    """A record or row breaks a rule. The message is short, names the fix, and never quotes a user's id."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason: Reason = reason


class Reject(Struct):
    """A record for the dead-letter topic."""

    record: Record
    reason: Reason
    message: str


class Decoded(Struct):
    """A batch of records, understood. Each list is in log order."""

    changes: list[Change]
    rejects: list[Reject]
    boards_skipped: list[int]  # an offset for each template that its record had no field for
