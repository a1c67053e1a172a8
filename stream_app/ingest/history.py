"""Keeps track of which log each partition's offsets belong to.

Offsets alone cannot tell: a recreated topic, or a log that was cut short, uses them again. So each partition has a
bookmark, in Redis and in the group's commit. It is compared with the log when the partition is claimed, and again
whenever a fetch may not follow on from the one before.
"""

import asyncio
import math
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from stream_app.errors import BadInput
from stream_app.ingest.claims import Claim, furthest_counted, judge
from stream_app.ingest.divergence import PartitionLog, recreated, still_holds
from stream_app.ingest.fetched import Fetched, Partition
from stream_app.ingest.fingerprints import fingerprint_of, thinned
from stream_app.ingest.tombstones import Tombstones
from stream_app.kafka.log_client import LogClient
from stream_app.kafka.provenance import last_published_topic_id
from stream_app.kafka.record_batch import RecordBatch
from stream_app.store.bookmarks import Bookmark, Bookmarks, load_bookmarks, save_bookmarks
from stream_app.store.connection import Connection

SILENCE_SECONDS = 1.0  # between two fetches of a partition, after which its log may have changed unseen
TOPIC_ID_SECONDS = 0.2  # how old the topic ids may be when a fetch is taken to be from the same topic


class Note(msgspec.Struct):
    """What the group's commit says for the day that Redis is lost."""

    namespace: str
    bookmark: Bookmark


@dataclass
class Standing:
    """Where a partition stands when it is claimed."""

    stored: list[int | None]  # the offsets in Redis
    kept: range  # the offsets in Kafka
    commits: list[tuple[int, str]]  # the group's, then this worker's


class History:
    def __init__(self, redis: Connection, accept_loss: bool) -> None:
        self._redis = redis
        self._settings = redis.settings
        self._accept_loss = accept_loss
        self._client = LogClient(self._settings.kafka)
        self.tombstones = Tombstones(self._settings, self._client, accept_loss)
        self._topic_ids: dict[str, str] = {}
        self._ids_at = -math.inf
        self._bookmarks: dict[Partition, Bookmark] = {}
        self._fetched_at: dict[Partition, float] = {}

    async def judge(self, standings: Mapping[Partition, Standing], in_use: bool) -> list[Claim]:
        """A claim for each partition. It raises, with nothing written, if any of them has lost records."""
        await self._refresh_topic_ids(0)
        stored = await asyncio.to_thread(load_bookmarks, self._redis)
        forgotten = not (in_use or stored.logs) and await self._published_from_another_topic()
        claims = []
        for partition, standing in standings.items():
            log = PartitionLog(self._client, partition, self._topic_ids.get(partition.topic), standing.kept)
            divergence, confirmed = await log.compare_all(
                stored.logs.get(str(partition), Bookmark()),
                self._committed_bookmarks(standing.commits, in_use),
                furthest_counted(standing.stored, standing.commits),
            )
            if forgotten and partition.topic == self._settings.kafka.ratings_topic:
                divergence = recreated(partition.topic, standing.kept)
            claim = judge(
                partition,
                standing.stored,
                standing.kept,
                standing.commits,
                in_use=in_use,
                accept_loss=self._accept_loss,
                divergence=divergence,
            )
            self._set_bookmark(claim, Bookmark(log.topic_id, confirmed))
            if not confirmed and claim.fetched > standing.kept.start:  # such as offsets that an older release stored
                self._extend(claim, await self._client.batch_at(*partition, claim.fetched - 1), standing.kept.start)
            self.tombstones.begin(claim, stored.caught_up.get(str(partition)), time.time())
            claims.append(claim)
        return claims

    async def vet(self, fetches: Sequence[tuple[Claim, Fetched]]) -> None:
        """Void the claims whose fetch may come from another log, and store the bookmarks of the others."""
        if not fetches:
            return
        await self.check_topic_ids([claim for claim, _ in fetches])
        await asyncio.gather(*(self._vet(claim, fetched) for claim, fetched in fetches if claim.valid))
        await self.save([claim for claim, _ in fetches if claim.valid])

    async def check_topic_ids(self, claims: Sequence[Claim]) -> None:
        if claims:
            await self._refresh_topic_ids(TOPIC_ID_SECONDS)
        for claim in claims:
            claim.valid &= self._bookmarks[claim.partition].topic_id == self._topic_ids.get(claim.partition.topic)

    async def save(self, claims: Sequence[Claim]) -> None:
        logs = {str(claim.partition): self._bookmarks[claim.partition] for claim in claims}
        await asyncio.to_thread(save_bookmarks, self._redis, Bookmarks(logs=logs))

    async def save_progress(self, claims: Sequence[Claim]) -> None:
        caught_up = {str(claim.partition): self.tombstones.caught_up_at(claim) for claim in claims}
        await asyncio.to_thread(save_bookmarks, self._redis, Bookmarks(caught_up=caught_up))

    async def _vet(self, claim: Claim, fetched: Fetched) -> None:
        now = time.monotonic()
        silent = now > self._fetched_at.get(claim.partition, -math.inf) + SILENCE_SECONDS
        self._fetched_at[claim.partition] = now
        for newest in self._bookmarks[claim.partition].fingerprints[-1:]:
            headers = [batch.header for batch in fetched.all_batches[:1]]
            surprising = any(h.leader_epoch != newest.leader_epoch or h.base_offset != fetched.start for h in headers)
            if (silent or surprising) and not await still_holds(self._client, claim.partition, newest):
                claim.valid = False
                return
        await self.tombstones.require_none_missed(claim, fetched, time.time())
        last = next((batch for batch in reversed(fetched.all_batches) if batch.header.records), None)
        self._extend(claim, last, fetched.start)

    def _extend(self, claim: Claim, batch: RecordBatch | None, since: int) -> None:
        if batch and (fingerprint := fingerprint_of(batch, since)):
            bookmark = self._bookmarks[claim.partition]
            self._set_bookmark(claim, replace(bookmark, fingerprints=thinned([*bookmark.fingerprints, fingerprint])))

    def _set_bookmark(self, claim: Claim, bookmark: Bookmark) -> None:
        self._bookmarks[claim.partition] = bookmark
        newest = replace(bookmark, fingerprints=bookmark.fingerprints[-1:])  # a commit's metadata must be short
        claim.note = msgspec.json.encode(Note(self._settings.namespace, newest)).decode()

    def _committed_bookmarks(self, commits: Sequence[tuple[int, str]], in_use: bool) -> set[Bookmark]:
        """Refuses a group that another namespace has used, unless an import has brought ratings here."""
        notes = []
        for _, metadata in commits:
            with suppress(msgspec.DecodeError):  # an older release's, or a tool's
                notes.append(msgspec.json.decode((metadata or "").partition(" ")[2], type=Note))
        for note in notes:
            if note.namespace != self._settings.namespace and not in_use:
                raise BadInput(
                    f"The consumer group {self._settings.group_id} belongs to the namespace {note.namespace}. "
                    "Give this service a kafka.group_id of its own, or delete the group if that service is gone."
                )
        return {note.bookmark for note in notes}

    async def _published_from_another_topic(self) -> bool:
        """Deleting a topic deletes its commits. If Redis is lost as well, only the output topics remember."""
        today = self._topic_ids.get(self._settings.kafka.ratings_topic)
        return bool(today) and await asyncio.to_thread(last_published_topic_id, self._settings) not in (None, today)

    async def _refresh_topic_ids(self, most_seconds_old: float) -> None:
        if (now := time.monotonic()) >= self._ids_at + most_seconds_old:
            self._topic_ids = await self._client.topic_ids(self._settings.input_topics)
            self._ids_at = now
