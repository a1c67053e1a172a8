"""Where to read each partition from, judged from Redis, Kafka and the group's commit."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

from stream_app.errors import PunditError
from stream_app.ingest.fetched import Partition

log = logging.getLogger(__name__)


@dataclass
class Claim:
    """This worker's run over one partition, from a place that Redis agreed on."""

    partition: Partition
    starts: list[int]  # the offset of each slice of each shard when the run began
    origin: int  # where this namespace first read the partition
    reached: int  # the furthest that Redis is known ever to have been
    lost: bool  # whether Redis was found behind that
    skipped: bool  # whether a hole was accepted
    fetched: int
    applied: int
    valid: bool = True
    admitted: set[str] = field(default_factory=set)  # boards known to be within the limit

    def advance(self, offset: int) -> None:
        self.applied, self.reached = max(self.applied, offset), max(self.reached, offset)

    @property
    def commit(self) -> tuple[int, str]:
        """The offset is for lag monitors and goes back in a replay. The metadata outlives Redis, and never does."""
        return self.applied, f"{self.origin}:{self.reached}"


def judge(
    partition: Partition,
    stored: Sequence[int | None],
    kept: range,
    commits: Sequence[tuple[int, str]],
    accept_loss: bool,
) -> Claim:
    """`stored` is each slice's offset, `kept` what Kafka holds, and `commits` what is known of earlier runs."""
    marks = [_marks(*commit) for commit in commits]
    origin = max((first for first, _ in marks), default=kept.start)
    reached = max((furthest for _, furthest in marks), default=origin)
    starts = [origin if offset is None else offset for offset in stored]
    lost = min(starts) < reached
    if problem := _hole(partition, starts, reached, kept):
        if not accept_loss:
            raise PunditError(
                f"{problem} Restore a backup with pundit import, rebuild in a new namespace, "
                "or start with --accept-loss to go on without those records."
            )
        log.warning("%s Going on, as --accept-loss allows.", problem)
        starts = [
            start if kept.start <= start <= kept.stop and reached <= kept.stop else kept.start for start in starts
        ]
        origin, reached = kept.start, min(starts)
    start = min(starts)
    return Claim(partition, starts, origin, max(reached, start), lost, bool(problem), fetched=start, applied=start)


def _marks(offset: int, metadata: str) -> tuple[int, int]:
    origin, _, reached = (metadata or "").partition(":")
    return (int(origin), int(reached)) if origin.isdecimal() and reached.isdecimal() else (0, offset)


def _hole(partition: Partition, starts: list[int], reached: int, kept: range) -> str | None:
    if (furthest := max(*starts, reached)) > kept.stop:
        return f"{partition} ends at offset {kept.stop}, but was read up to {furthest}: the topic was recreated."
    if min(starts) < kept.start:
        return f"Redis lacks offsets {min(starts)} to {kept.start - 1} of {partition}, and Kafka no longer holds them."
    return None
