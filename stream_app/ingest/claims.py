"""Where to read each partition from, judged from Redis, Kafka and the group's commit."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from stream_app.errors import PunditError
from stream_app.ingest.fetched import Partition

EARLIER_TOPIC = -1  # an origin that no replay can reach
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
    *,
    in_use: bool,
    accept_loss: bool,
) -> Claim:
    """`stored` is each slice's offset, `kept` what Kafka holds, and `commits` the group's, then this worker's."""
    marks, remembered = [_marks(*commit) for commit in commits], any(offset is not None for offset in stored)
    # Offsets that no run of this group left are from an import, whose ratings may go back to the very beginning.
    origin = marks[0][0] if marks else 0 if remembered and in_use else kept.start
    reached = max((furthest for _, furthest in marks), default=origin)
    starts = [origin if offset is None else offset for offset in stored]
    lost, recreated = min(starts) < reached, max(*starts, reached) > kept.stop
    if problem := _hole(partition, starts, kept, recreated):
        if not accept_loss:
            raise PunditError(
                f"{problem} Restore a backup with pundit import, rebuild in a new namespace, "
                "or start with --accept-loss to go on without those records."
            )
        log.warning("%s Going on, as --accept-loss allows.", problem)
        starts = [kept.start if recreated else max(start, kept.start) for start in starts]
        origin, reached = kept.start if not remembered else EARLIER_TOPIC if recreated else origin, min(starts)
    start = min(starts)
    return Claim(partition, starts, origin, max(reached, start), lost, bool(problem), fetched=start, applied=start)


def _marks(offset: int, metadata: str) -> tuple[int, int]:
    ours = re.fullmatch(r"(-?\d+):(\d+)", metadata or "")
    return (int(ours[1]), int(ours[2])) if ours else (0, offset)


def _hole(partition: Partition, starts: list[int], kept: range, recreated: bool) -> str | None:
    if recreated:
        return f"{partition} ends at offset {kept.stop}, before where it was read to: the topic was recreated."
    if min(starts) < kept.start:
        what = "the earlier topic's records" if min(starts) < 0 else f"offsets {min(starts)} to {kept.start - 1}"
        return f"Redis lacks {what} of {partition}, and Kafka no longer holds them."
    return None
