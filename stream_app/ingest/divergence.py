"""Whether a partition's log is still the one that was read, and if not, where the two part."""

from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

from stream_app.ingest.fetched import Partition
from stream_app.ingest.fingerprints import digest_of, first_record, thinned
from stream_app.kafka.log_client import LogClient
from stream_app.store.bookmarks import Bookmark, Fingerprint


class Divergence(NamedTuple):
    problem: str
    resume: int  # the first offset whose record may not be the one that was read


class Comparison(NamedTuple):
    divergence: Divergence | None
    confirmed: tuple[Fingerprint, ...]  # those that are true of today's log


class Verdict(Enum):
    SAME = "the log holds that record"
    GONE = "the log ends before that offset, or holds another record there"
    UNKNOWN = "retention or compaction has removed the record"


def recreated(topic: str, kept: range) -> Divergence:
    return Divergence(
        f"The topic {topic} has another id than the one that was read: the topic was recreated.", kept.start
    )


async def still_holds(client: LogClient, partition: Partition, fingerprint: Fingerprint) -> bool:
    return await _digest_at(client, partition, fingerprint.offset) == fingerprint.digest


async def _digest_at(client: LogClient, partition: Partition, offset: int) -> str | None:
    batch = await client.batch_at(*partition, offset)
    record = first_record(batch, offset) if batch else None
    return digest_of(record) if record is not None and record.offset == offset else None


class PartitionLog(NamedTuple):
    """A partition as Kafka has it now."""

    client: LogClient
    partition: Partition
    topic_id: str | None
    kept: range

    async def compare_all(self, stored: Bookmark, committed: Iterable[Bookmark], furthest: int) -> Comparison:
        """Redis's bookmark decides. Those of commits speak for what Redis may have lost.

        `furthest` is how far the partition was ever counted. A change beyond that has cost nothing.
        """
        found = await self._compare(stored, furthest)
        if found.divergence:
            return found
        confirmed = found.confirmed
        for bookmark in committed:
            divergence, more = await self._compare(bookmark, furthest)
            if divergence:
                resume = max([divergence.resume, *(each.batch_end for each in found.confirmed)])
                return Comparison(Divergence(divergence.problem, resume), found.confirmed)
            confirmed += more
        return Comparison(None, thinned(confirmed))

    async def _compare(self, bookmark: Bookmark, furthest: int) -> Comparison:
        confirmed, lost = await self._check(bookmark.fingerprints)
        both_have_ids = bool(bookmark.topic_id and self.topic_id)
        # A copy on another cluster has another id, but the same records at the same offsets.
        if both_have_ids and bookmark.topic_id != self.topic_id and (lost or not confirmed):
            return Comparison(recreated(self.partition.topic, self.kept) if furthest else None, ())
        if lost and not (both_have_ids or confirmed):
            problem = f"{self.partition} no longer holds what was read: the topic was recreated, or its log cut short."
            return Comparison(Divergence(problem, self.kept.start) if furthest else None, ())
        if not (lost or both_have_ids):
            return Comparison(None, confirmed)
        resume = await self._cut_point(confirmed, lost) if lost else self.kept.stop
        problem = (
            f"The log of {self.partition} was cut short, as by an unclean leader election: it was read up to offset "
            f"{furthest}, and has lost what it held from offset {resume}."
        )
        return Comparison(Divergence(problem, resume) if resume < furthest else None, confirmed)

    async def _check(self, fingerprints: tuple[Fingerprint, ...]) -> tuple[tuple[Fingerprint, ...], Fingerprint | None]:
        """Those up to the newest that holds, and the oldest after it that is gone."""
        lost = None
        for place in reversed(range(len(fingerprints))):
            verdict = await self._verdict(fingerprints[place])
            if verdict is Verdict.SAME:
                return fingerprints[: place + 1], lost
            if verdict is Verdict.GONE:
                lost = fingerprints[place]
        return (), lost

    async def _verdict(self, fingerprint: Fingerprint) -> Verdict:
        if fingerprint.offset >= self.kept.stop:
            return Verdict.GONE
        digest = await _digest_at(self.client, self.partition, fingerprint.offset)
        if digest is None:
            return Verdict.UNKNOWN
        return Verdict.SAME if digest == fingerprint.digest else Verdict.GONE

    async def _cut_point(self, confirmed: tuple[Fingerprint, ...], lost: Fingerprint) -> int:
        """What is written after a cut has a higher leader epoch than what was lost."""
        floor = max(self.kept.start, confirmed[-1].batch_end if confirmed else 0)
        new_leader = await self._first_offset_with_epoch(lost.leader_epoch + 1, floor)
        if new_leader <= lost.offset:
            return new_leader
        # The epoch was used again, as after a whole cluster is restored. Reading twice is better than not reading.
        return await self._first_offset_with_epoch(lost.leader_epoch, floor)

    async def _first_offset_with_epoch(self, least: int, floor: int) -> int:
        """A binary search, as epochs never fall along a log. The log's end if no batch has such an epoch."""
        low = min(floor, self.kept.stop)
        high = self.kept.stop
        while low < high:
            middle = (low + high) // 2
            batch = await self.client.batch_at(*self.partition, middle)
            if batch is None or batch.header.leader_epoch >= least:
                high = middle
            else:
                low = middle + 1
        return low
