"""Reads for commands, dashboards and the API. Nothing here writes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, get_args

import msgspec

from stream_app.events import Snapshot
from stream_app.outcomes import BEFORE_MIGRATION, Outcome, advice
from stream_app.settings import Settings
from stream_app.store.alerts import count_alerts
from stream_app.store.connection import Connection
from stream_app.store.contents import numbers, titles_of, whole_set
from stream_app.store.heartbeats import heartbeats
from stream_app.store.keys import ShardKeys, shard_of
from stream_app.store.layout import Layout, stored_layout
from stream_app.store.status import ItemStatus, Need, RankerStatus, Status, WholeHeader

if TYPE_CHECKING:
    from stream_app.store.listing import Listing


HIDDEN = b"\x01"  # the last byte of a visibility


class Reader:
    def __init__(self, settings: Settings) -> None:
        self.redis = Connection(settings)
        self.keys = self.redis.control

    def layout(self) -> Layout | None:
        return stored_layout(self.redis)

    def boards(self) -> list[str]:
        return sorted(self.versions())

    def versions(self) -> dict[str, int]:
        with self.redis() as client:
            return numbers(client.hgetall(self.keys.versions))

    def snapshot(self, board: str) -> Snapshot | None:
        with self.redis() as client:
            stored = client.get(self.keys.top + board)
        return msgspec.json.decode(stored, type=Snapshot) if stored else None

    def whole_header(self, board: str) -> WholeHeader | None:
        with self.redis() as client:
            return WholeHeader.decode(client.get(self.keys.whole + board))

    def item(self, board: str, item: str) -> ItemStatus | None:
        if not (layout := self.layout()):
            return None
        shard = ShardKeys(self.redis.settings.namespace, shard_of(item.encode(), layout.shards))
        with self.redis() as client:
            visibility = client.hget(shard.visibility, item) or b""
            missing = client.zscore(self.keys.needs + board, item)
        snapshot = self.snapshot(board)
        if not (counts := self._counts(shard, snapshot, board, item)):
            return None
        total = round(sum(counts), 3)
        ratings = round(total)
        mean = round(sum(map(float.__mul__, map(float, layout.scale), counts)) / total, 12) if total else None
        row = next((row for row in snapshot.top if row.item == item), None) if snapshot else None
        hidden = visibility.endswith(HIDDEN)
        (title,) = self.titles([item])
        return ItemStatus(board, item, counts, ratings, mean, hidden, missing and int(missing), row, title=title)

    def needs(self, board: str, offset: int = 0, limit: int = 50) -> tuple[int, list[Need]]:
        """How many requests are open, and a page of them, fewest missing first."""
        with self.redis() as client:
            total = client.zcard(self.keys.needs + board)
            page = client.zrange(self.keys.needs + board, offset, offset + limit - 1, withscores=True) if limit else []
        return total, self.with_titles([Need(item.decode(), int(missing)) for item, missing in page])

    def missing(self, board: str) -> dict[str, int]:
        """For every item with an open request, the ratings that it lacks."""
        pages = self.redis.scan_scores(self.keys.needs + board)
        return {item.decode(): int(missing) for page in pages for item, missing in page}

    def histograms(self, board: str) -> dict[str, list[float]]:
        """The counts of every item that is not hidden."""
        hidden = self.hidden()
        if self._is_view(self.snapshot(board)):
            listing = self._listing(board)
            return {item: counts for item, counts in (listing.histograms() if listing else ()) if item not in hidden}
        pages = self.histogram_pages(board)
        return {item: msgspec.json.decode(text) for page in pages for item, text in page.items() if item not in hidden}

    def histogram_pages(self, board: str) -> Iterator[dict[str, bytes]]:
        """Every item's counts as stored, in short steps."""
        for shard in self.shards():
            for page in self.redis.scan_hash(shard.counts + board):
                yield dict(zip(map(bytes.decode, page), page.values(), strict=True))

    def retired_boards(self) -> set[str]:
        return {board.decode() for board in whole_set(self.redis, self.keys.retired)}

    def titles(self, items: Sequence[str]) -> list[str | None]:
        return titles_of(self.redis, items)

    def with_titles[Titled: Any](self, things: list[Titled]) -> list[Titled]:
        """Fills in the `title` of each that has an `item`."""
        present = [thing for thing in things if thing is not None]
        for thing, title in zip(present, self.titles([thing.item for thing in present]), strict=True):
            thing.title = title
        return things

    def hidden(self) -> set[str]:
        pages = (page for shard in self.shards() for page in self.redis.scan_hash(shard.visibility))
        return {item.decode() for page in pages for item, state in page.items() if state.endswith(HIDDEN)}

    def changes(self, after: str | None, limit: int) -> list[tuple[str, bytes]]:
        """Recent `ranking_changed` events with their cursors, oldest first. With no cursor, the latest."""
        with self.redis() as client:
            if after:
                entries = client.xrange(self.keys.recent, f"({after}", count=limit)
            else:
                entries = client.xrevrange(self.keys.recent, count=limit)[::-1]
        return [(cursor.decode(), fields[b"event"]) for cursor, fields in entries]

    def offsets(self) -> dict[str, int]:
        """For each "topic:partition", the offset that every shard has reached."""
        shards = self.shards()
        with self.redis() as client:
            first, *others = [numbers(client.hgetall(shard.offsets)) for shard in shards]
        return {
            partition: min([offset, *(other[partition] for other in others)])
            for partition, offset in first.items()
            if all(partition in other for other in others)
        }

    def tallies(self) -> dict[str, int]:
        """With those of the rejects that a new namespace holds back."""
        shard = self.redis.shards[0]
        with self.redis() as client:
            tallies = Counter(numbers(client.hgetall(shard.tallies)))
            for held in client.hvals(shard.held):
                tallies.update(msgspec.json.decode(held))
        return dict(tallies)

    def status(self) -> Status:
        with self.redis() as client:
            heartbeat = client.hget(self.keys.lease, "status")
            outbox = int(client.hget(self.keys.ledger, "outbox") or 0)
            boards = client.scard(self.keys.boards)
            expiring = client.get(self.keys.expiring)
            refused = client.scard(self.keys.refused)
        workers = sorted((worker for worker in heartbeats(self.redis) if worker.alive), key=lambda worker: worker.name)
        tallies = self.tallies()
        ranker = msgspec.json.decode(heartbeat, type=RankerStatus) if heartbeat else None
        alerts, alerts_raised = count_alerts(self.redis)
        return Status(
            namespace=self.redis.settings.namespace,
            records=tallies.get("records", 0),
            outcomes={name: tallies[name] for name in (*get_args(Outcome), BEFORE_MIGRATION) if name in tallies},
            advice=advice(tallies),
            rejected={name[9:]: count for name, count in tallies.items() if name.startswith("rejected:")},
            boards_skipped=tallies.get("boards_skipped", 0),
            boards_refused=refused + (ranker.boards_refused if ranker else 0),
            boards=boards,
            alerts=alerts,
            alerts_raised=alerts_raised,
            outbox=outbox,
            lag=sum(worker.lag for worker in workers),
            rate=sum(worker.rate for worker in workers),
            offsets=self.offsets(),
            expiring=msgspec.json.decode(expiring or b"{}"),
            workers=workers,
            ranker=ranker,
            unlisted=ranker.unlisted if ranker else None,
        )

    def _counts(self, shard: ShardKeys, snapshot: Snapshot | None, board: str, item: str) -> list[float] | None:
        if self._is_view(snapshot):
            listing = self._listing(board)
            found = listing.lookup([item])[0] if listing else None
            return found.counts if found else None
        with self.redis() as client:
            stored = client.hget(shard.counts + board, item)
        return msgspec.json.decode(stored) if stored else None

    def _is_view(self, snapshot: Snapshot | None) -> bool:
        """Whether only the ranker has the board's counts. counts:all is the totals, whatever makes the board."""
        fixed = self.redis.settings.input.fixed_boards
        return snapshot is not None and (snapshot.is_view or (snapshot.board == "all" and "all" not in fixed))

    def _listing(self, board: str) -> Listing | None:
        from stream_app.store.listing import read_listing  # NumPy, which most reads do without

        return read_listing(self.redis, board)

    def shards(self) -> list[ShardKeys]:
        """As stored, so that a reader needs no more settings than the URL and the namespace."""
        layout = self.layout()
        namespace = self.redis.settings.namespace
        return [ShardKeys(namespace, shard) for shard in range(layout.shards)] if layout else self.redis.shards
