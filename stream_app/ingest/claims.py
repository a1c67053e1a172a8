"""Where to read each partition from, judged from Redis, Kafka and the group's commit."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from stream_app.errors import PunditError
from stream_app.ingest.divergence import Divergence
from stream_app.ingest.fetched import Partition

EARLIER_LOG = -1  # an origin that no replay can reach
AFTER_A_HOLE = "Restore a backup with pundit import, or start once with --accept-loss to go on without those records."
AFTER_A_DIVERGENCE = (
    "Start one worker with --accept-loss to keep what was counted and read all that is new, "
    "or rebuild in a new namespace to count only what Kafka holds now."
)
log = logging.getLogger(__name__)


@dataclass(eq=False)
class Claim:
    """This worker's run over one partition, from a place that Redis agreed on."""

    partition: Partition
    starts: list[int]  # the offset of each shard when the run began
    origin: int  # where this namespace first read the partition
    reached: int  # the furthest that Redis is known ever to have been
    lost: bool  # whether Redis was found behind that
    skipped: bool  # whether a hole was accepted
    fetched: int
    applied: int
    counted_before: int = 0  # how far the partition was counted in a log that is gone; 0 while the log is the same
    base: int = 0  # added to its offsets in stamps, so that those keep rising where the log began anew
    fences: list[str] = field(default_factory=list)  # on each shard; see store/ratings/shard_writer.py
    valid: bool = True
    admitted: set[str] = field(default_factory=set)  # boards known to be within the limit
    note: str = ""  # what history.py leaves in the commit

    def advance(self, offset: int) -> None:
        self.applied, self.reached = max(self.applied, offset), max(self.reached, offset)

    @property
    def commit(self) -> tuple[int, str]:
        """The offset is for lag monitors, and goes back in a replay. The metadata tells what a lost Redis had held."""
        return self.applied, f"{self.origin}:{self.reached} {self.note}"


def judge(
    partition: Partition,
    stored: Sequence[int | None],
    kept: range,
    commits: Sequence[tuple[int, str]],
    *,
    in_use: bool,
    accept_loss: bool,
    divergence: Divergence | None = None,
) -> Claim:
    """`stored` is each shard's offset, `kept` what Kafka holds, and `commits` the group's, then this worker's."""
    remembered = any(offset is not None for offset in stored)
    if commits:
        origin, _ = _marks(*commits[0])
    elif remembered and not in_use:
        origin = kept.start
    else:  # a first start, or an import whose ratings may go back to the very beginning
        origin = 0
    reached = max((_marks(*commit)[1] for commit in commits), default=origin)
    starts = [origin if offset is None else offset for offset in stored]
    lost = min(starts) < reached
    if not divergence and max(*starts, reached) > kept.stop:
        problem = f"{partition} ends at offset {kept.stop}, before where it was read to"
        divergence = Divergence(f"{problem}: the topic was recreated, or its log cut short.", kept.start)

    hole = _hole(partition, min(starts), kept, first_start=not (remembered or commits))
    if divergence:
        accept_or_stop(divergence.problem, AFTER_A_DIVERGENCE, accept_loss)
        starts = [min(start, divergence.resume) for start in starts]
        origin = EARLIER_LOG
        lost = lost or not in_use  # consumers may hold what an earlier Redis told them
    elif hole:
        accept_or_stop(hole, AFTER_A_HOLE, accept_loss)
    skipped = bool(divergence or hole)
    if skipped:
        starts = [max(start, kept.start) for start in starts]
        reached = min(starts)
        origin = origin if remembered else kept.start
    start = min(starts)
    counted_before = furthest_counted(stored, commits) if divergence else 0
    return Claim(partition, starts, origin, max(reached, start), lost, skipped, start, start, counted_before)


def furthest_counted(stored: Sequence[int | None], commits: Sequence[tuple[int, str]]) -> int:
    return max([*(offset or 0 for offset in stored), *(_marks(*commit)[1] for commit in commits)])


def accept_or_stop(problem: str, choices: str, accept_loss: bool) -> None:
    if not accept_loss:
        raise PunditError(f"{problem} {choices}")
    log.warning("%s Going on, as --accept-loss allows.", problem)


def _marks(offset: int, metadata: str) -> tuple[int, int]:
    """A commit's origin and furthest offset."""
    ours = re.match(r"(-?\d+):(\d+)( |$)", metadata or "")
    return (int(ours[1]), int(ours[2])) if ours else (0, offset)


def _hole(partition: Partition, start: int, kept: range, first_start: bool) -> str | None:
    if start >= kept.start:
        return None
    if first_start:
        return f"The first {kept.start:,} offsets of {partition} have expired, and this namespace has never read them."
    what = "records from before the log was recreated or cut" if start < 0 else f"offsets {start} to {kept.start - 1}"
    return f"Redis lacks {what} of {partition}, and Kafka no longer holds them."
