"""Changes, packed into the calls of lua/apply.lua that carry them to each shard."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from xxhash import xxh3_128_digest

from stream_app import limits
from stream_app.inputs.changes import Change, Decoded
from stream_app.settings import Settings
from stream_app.store import encoding
from stream_app.store.encoding import BUCKET_NAMES, DIGEST_BYTES, STAMP_BYTES, digest, pack_head
from stream_app.store.keys import ShardKeys, shard_of

CALL_WEIGHT = 2500  # in plain ratings; keeps a call to a few milliseconds


@dataclass(frozen=True)
class Call:
    """Moves one shard from `start` to `end` of a partition."""

    shard: int
    partition: str
    start: int
    end: int
    payload: bytes


@dataclass
class Writes:
    """What one call writes."""

    fields: list[bytes] = field(default_factory=list)
    values: list[bytes] = field(default_factory=list)
    anonymous: Counter[bytes] = field(default_factory=Counter)  # by anonymous_field
    erasures: list[bytes] = field(default_factory=list)
    visibility: list[tuple[bytes, bytes]] = field(default_factory=list)
    announced: list[tuple[str, bytes]] = field(default_factory=list)  # board and item
    gone: list[tuple[str, bytes]] = field(default_factory=list)
    tallies: dict[str, int] = field(default_factory=dict)


def anonymous_field(item: bytes, vote: bytes) -> bytes:
    return len(item).to_bytes(2) + item + vote


def split_anonymous_field(stored: bytes) -> tuple[bytes, bytes]:
    end = 2 + int.from_bytes(stored[:2])
    return stored[2:end], stored[end:]


class Packer:
    def __init__(self, settings: Settings) -> None:
        self.shards = settings.redis.shards
        self.fixed_boards = settings.input.fixed_boards
        self.blend = settings.input.repeats == "blend"
        self.commands_topic = settings.kafka.commands_topic
        self._buckets = [ShardKeys(settings.namespace, shard).bucket.encode() for shard in range(self.shards)]
        self._layout = [settings.scale.levels, self.fixed_boards, limits.BLEND_TRIALS if self.blend else 0]
        templated = len(self.fixed_boards) < len(settings.input.boards)
        extras = 2 * templated + 3 * (settings.input.format == "debezium") + 15 * self.blend
        self._weight = len(settings.input.boards) + settings.scale.levels // 20 + extras

    @property
    def batch_records(self) -> int:
        """How many ordinary records fill a call on every shard."""
        return CALL_WEIGHT * min(self.shards, 8) // self._weight

    def calls(self, topic: str, partition: int, starts: Sequence[int], end: int, decoded: Decoded) -> list[Call]:
        """The calls, in order, that bring each shard from its own start to `end`."""
        precedence = partition + (2**15 if topic == self.commands_topic else 0)
        calls = []
        for shard, (start, changes) in enumerate(zip(starts, self._by_shard(decoded.changes), strict=True)):
            if changes and changes[0].offset < start:
                changes = [change for change in changes if change.offset >= start]
            for piece, stop in self._pieces(changes, end) if start < end else ():
                writes = self._writes(piece, shard, precedence)
                writes.tallies = _tallies(decoded, start, stop) if shard == 0 else {}
                calls.append(Call(shard, f"{topic}:{partition}", start, stop, self.payload(shard, writes)))
                start = stop
        return calls

    def payload(self, shard: int, writes: Writes) -> bytes:
        prefix = self._buckets[shard]
        buckets = [prefix + name[:3].translate(BUCKET_NAMES) for name in writes.fields]
        rest = [writes.anonymous, writes.erasures, writes.visibility, writes.announced, writes.gone, writes.tallies]
        return encoding.pack([*self._layout, buckets, writes.fields, writes.values, *rest])

    def _by_shard(self, changes: list[Change]) -> list[list[Change]]:
        if self.shards == 1:
            return [changes]
        parts: list[list[Change]] = [[] for _ in range(self.shards)]
        for change in changes:
            if change.action == "erase_user" or (change.row is not None and not change.inserted):
                for part in parts:
                    part.append(change)
            else:
                parts[shard_of(change.item.encode(), self.shards)].append(change)
        return parts

    def _pieces(self, changes: list[Change], end: int) -> Iterable[tuple[list[Change], int]]:
        """Halve a list until each piece is light enough for one call. Yields pieces with the offsets they end at."""
        spread = sum([len(change.score) for change in changes if type(change.score) is tuple])
        if len(changes) < 2 or (len(changes) + spread) * self._weight <= CALL_WEIGHT:
            return [(changes, end)]
        half = len(changes) // 2
        return [*self._pieces(changes[:half], changes[half].offset), *self._pieces(changes[half:], end)]

    def _writes(self, changes: list[Change], shard: int, partition: int) -> Writes:
        writes = Writes()
        add_field, add_value = writes.fields.append, writes.values.append
        for change in changes:
            user, score = change.user, change.score
            plain = change.action == "rate" and type(score) is int and not (change.boards or change.row or self.blend)
            if plain and user is not None:  # nearly every record, so spelled out
                add_field(xxh3_128_digest(user.encode())[:DIGEST_BYTES] + change.item.encode())
                add_value(pack_head(change.ts, partition, score))
            else:
                self._add(writes, change, shard, partition)
        return writes

    def _add(self, writes: Writes, change: Change, shard: int, partition: int) -> None:
        item = change.item.encode()
        match change.action:
            case "erase_user":
                writes.erasures.append(digest(change.user or "", encoding.USER))
            case "hide" | "show":
                writes.visibility.append((item, pack_head(change.ts, partition, change.action == "hide")))
            case "announce":
                writes.announced += [(board, item) for board in (*self.fixed_boards, *change.boards)]
            case _:
                value = encoding.encode_value(change, partition, self.blend)
                if change.row is not None:
                    self.add_rating(writes, shard, digest(change.row, encoding.ROW), value, item)
                elif change.user is not None:
                    self.add_rating(writes, shard, digest(change.user, encoding.USER) + item, value, item)
                elif change.id is not None:
                    self.add_rating(writes, shard, digest(change.id, encoding.EVENT) + item, value, item)
                else:
                    writes.anonymous[anonymous_field(item, value[STAMP_BYTES:])] += 1

    def add_rating(self, writes: Writes, shard: int, name: bytes, value: bytes, item: bytes) -> None:
        """Other shards than the item's get the stamp alone, which displaces an older version of a row."""
        counted = value[STAMP_BYTES] != encoding.RETRACTED
        if self.shards > 1 and counted and shard_of(item, self.shards) != shard:
            value = value[:STAMP_BYTES] + bytes([encoding.ELSEWHERE])
        writes.fields.append(name)
        writes.values.append(value)


def _tallies(decoded: Decoded, start: int, end: int) -> dict[str, int]:
    def within(offsets: Iterable[int]) -> int:
        return len([offset for offset in offsets if start <= offset < end])

    rejected = Counter(f"rejected:{r.reason}" for r in decoded.rejects if start <= r.record.offset < end)
    changes = decoded.changes
    whole = not changes or (start <= changes[0].offset and changes[-1].offset < end)
    accepted = len(changes) if whole else within(change.offset for change in changes)
    tallies = {"records": accepted + rejected.total(), "boards_skipped": within(decoded.boards_skipped), **rejected}
    return {name: count for name, count in tallies.items() if count}
