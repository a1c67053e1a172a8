"""The guard against deletes that compaction removed before they were read, which would leave their rows counted
or their products listed.
"""

from dataclasses import dataclass

from cachetools import TTLCache

from stream_app.ingest.claims import Claim, accept_or_stop
from stream_app.ingest.fetched import Fetched, Partition
from stream_app.kafka.log_client import LogClient
from stream_app.kafka.retention import duration
from stream_app.settings import Settings

KAFKAS_DEFAULT_MS = 86_400_000  # of delete.retention.ms, for a broker that does not tell
CONFIG_SECONDS = 60
CHOICES = (
    "Rebuild in a new namespace from the topic, which holds every row that is left, "
    "or start once with --accept-loss to go on counting any rows or products that were deleted."
)


@dataclass
class Progress:
    caught_up_at: float  # Redis holds every record that was written before then
    goal: tuple[float, int] | None = None  # a later time, and where the log ended then


class Tombstones:
    def __init__(self, settings: Settings, client: LogClient, accept_loss: bool) -> None:
        self._client = client
        self._accept_loss = accept_loss
        has_rows = settings.input.format == "debezium"
        self._topics = {settings.catalog.topic, settings.kafka.ratings_topic if has_rows else None}
        self._progress: dict[Partition, Progress] = {}
        self._kept_seconds: TTLCache[str, float] = TTLCache(2, CONFIG_SECONDS)

    def begin(self, claim: Claim, stored: float | None, now: float) -> None:
        afresh = claim.skipped or claim.fetched == claim.origin
        self._progress[claim.partition] = Progress(now if afresh or stored is None else stored)

    def caught_up_at(self, claim: Claim) -> float:
        return self._progress[claim.partition].caught_up_at

    def note_end(self, claim: Claim, end: int, at: float) -> None:
        """The partition ended there at that time. A worker that always lags a little still passes each goal."""
        progress = self._progress[claim.partition]
        for goal_at, goal_end in filter(None, [progress.goal, (at, end)]):
            if claim.applied >= goal_end:
                progress.caught_up_at = max(progress.caught_up_at, goal_at)
                progress.goal = None
            else:
                progress.goal = progress.goal or (goal_at, goal_end)

    async def require_none_missed(self, claim: Claim, fetched: Fetched, now: float) -> None:
        """Stop at offsets that compaction has emptied, if a delete among them could have expired by now."""
        if claim.partition.topic not in self._topics or fetched.start == claim.origin or not fetched.has_gaps():
            return
        away = now - self.caught_up_at(claim)
        if away > (kept := await self._deletes_kept_for(claim.partition.topic)):
            problem = (
                f"{claim.partition} was last read to its end {duration(away)} ago, but its topic is compacted and "
                f"keeps deletes for {duration(kept)}. Deletes after offset {fetched.start} may be gone unread."
            )
            accept_or_stop(problem, CHOICES, self._accept_loss)
            self._progress[claim.partition] = Progress(now)

    async def _deletes_kept_for(self, topic: str) -> float:
        if (seconds := self._kept_seconds.get(topic)) is None:
            config = await self._client.topic_config(topic)
            seconds = self._kept_seconds[topic] = int(config.get("delete.retention.ms", KAFKAS_DEFAULT_MS)) / 1000
        return seconds
