"""What operators are told about the service and about one item."""

import time
from typing import Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType

from stream_app.events import Place, Row

ALIVE_SECONDS = 6  # a worker beats every second
RankerState = Literal["catching up", "loading", "live"]
Cause = Literal["kafka", "rejects"]  # Kafka cannot be used, or every record so far was rejected


class RecentRejects(Struct):
    """Of the `records` that a worker read in the last minute, how many were rejected, and why the latest was."""

    rejected: int
    records: int
    message: str


class WorkerStatus(Struct):
    """A worker's heartbeat."""

    name: str
    at: float  # Unix seconds
    partitions: list[str]  # as topic:partition
    lag: int  # records of those partitions that Redis does not hold yet
    rate: float  # records a second
    problem: str | None  # why it is not ready
    started: float = 0  # Unix seconds. Workers in containers may share a name.
    rejects: RecentRejects | None = None  # None if the last minute had none
    cause: Cause | None = None  # of the problem, if it is one of these

    @property
    def alive(self) -> bool:
        return self.at > time.time() - ALIVE_SECONDS


class RankerStatus(Struct):
    """The lease holder's heartbeat."""

    worker: str
    at: float
    state: RankerState
    refreshes: int  # since it took the lease
    refresh_seconds: float  # the latest one's
    settled_at: float = 0  # when it last found nothing left to publish
    unlisted: int | None = None  # rated items that the catalogue lacks; None with no catalogue
    boards_refused: int = 0  # of the catalogue, past the limit


class Status(Struct):
    namespace: str
    records: int  # all that were read
    outcomes: dict[str, int]  # the same, by what became of them
    advice: list[str]  # about settings that probably do not fit the records
    rejected: dict[str, int]  # by reason
    boards_skipped: int
    boards_refused: int  # different boards past the limit, counted up to as many again
    boards: int
    alerts: int  # whose periods reach into the last day
    alerts_raised: int  # ever
    outbox: int  # events that the broker has not acknowledged yet
    lag: int
    rate: float
    offsets: dict[str, int]
    expiring: dict[str, str]  # input topics that expire records, each with what that puts at risk
    workers: list[WorkerStatus]  # those alive
    ranker: RankerStatus | None  # None while nobody holds the lease
    unlisted: int | None  # rated items that the catalogue lacks; None with no catalogue or no ranker


class Need(Struct, omit_defaults=True):
    item: str
    missing: int
    priority: float | UnsetType = UNSET  # only in a list that is sorted by it
    title: str | None = None


class ItemStatus(Struct):
    board: str
    item: str
    counts: list[float]
    ratings: int
    mean: float | None
    hidden: bool
    missing: int | None  # None with no open request
    row: Row | None  # None below `depth`
    rank: int | None = None  # at any depth
    score: float | None = None
    title: str | None = None


class ItemScore(Struct, gc=False, omit_defaults=True):
    """An item on a board. Its rank is null while it has too few ratings, and its mean while it has none."""

    item: str
    rank: int | None
    score: float | None  # None only in a row that version 0.1.0 wrote
    mean: float | None
    ratings: int
    counts: list[float]
    title: str | None = None


class RankedItem(Place):
    """An item's place on a board."""

    score: float | None  # None only in a row that version 0.1.0 wrote
    title: str | None = None


class BoardStanding(Struct):
    """An item's rank among a board's `ranked` items."""

    board: str
    rank: int | None
    ranked: int
    score: float | None


class ItemStandings(Struct):
    """An item on each board that has it."""

    item: str
    title: str | None
    boards: list[BoardStanding]


class WholeHeader(Struct, frozen=True):
    """Where a board's whole ranking lies, and how to read it. See whole_format.py."""

    key: str
    items: int
    ranked: int
    page_size: int
    buckets: int
    levels: int
    count_type: str  # as NumPy names it
    count_unit: int  # what a count of one is stored as

    @staticmethod
    def decode(stored: bytes | None) -> WholeHeader | None:
        return msgspec.json.decode(stored, type=WholeHeader) if stored else None
