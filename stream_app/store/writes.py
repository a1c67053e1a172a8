"""What one call of lua/apply.lua writes, and its payload."""

from collections import Counter, defaultdict

from stream_app import limits
from stream_app.inputs.changes import WHOLE, Change
from stream_app.settings import Settings
from stream_app.store import encoding
from stream_app.store.encoding import STAMP_BYTES, Vote, digest, pack_entry, pack_head, pack_row
from stream_app.store.keys import shard_of

LEVEL_MARKS = [bytes([level, 0xFF]) for level in range(limits.LEVELS)]  # no text in UTF-8 holds 0xFF


class Writes:
    """Ratings come already counted, as if each were new. That spares Redis, which corrects the few that are not."""

    def __init__(self, settings: Settings, shard: int) -> None:
        self.settings, self.shard = settings, shard
        self.entries = bytearray()  # of `encoding.pack_entry`
        self.rows = bytearray()  # of `encoding.pack_row`
        self.anonymous: dict[bytes, int] = {}  # by `encoding.anonymous_field`
        self.erasures: list[bytes] = []
        self.visibility: list[tuple[bytes, bytes]] = []
        self.announced: list[tuple[str, bytes]] = []  # board and item
        self.tallies = Counter[str]()
        self.changes = 0  # a measure of how long it will hold Redis
        # By filled template, or None for the fixed boards. Whole ratings are only listed, and counted at the end:
        # while a batch is packed, a table of all its items would not stay in the processor's cache.
        self.wholes = defaultdict[str | None, bytearray](bytearray)  # item and LEVEL_MARKS, again and again
        self.fixed = self.wholes[None]
        self._shares = defaultdict[str | None, Counter[bytes]](Counter)  # item and level to thousandths
        self._levels, self._shards = settings.scale.levels, settings.redis.shards
        self._blend = settings.input.repeats == "blend"

    def add(self, change: Change, item: bytes, partition: int) -> None:
        if change.action == "rate" or change.action == "retract":
            value, vote = encoding.encode_rating(change, partition, self._blend)
            if change.row is not None:
                self.add_row(digest(change.row, encoding.ROW), value, item, vote)
            elif change.user is not None:
                self.add_rating(digest(change.user, encoding.USER) + item, value, item, vote)
            elif change.id is not None:
                self.add_rating(digest(change.id, encoding.EVENT) + item, value, item, vote)
            elif vote:
                self.add_anonymous(encoding.anonymous_field(item, value[STAMP_BYTES:]), item, vote, 1)
        elif change.action == "announce":
            for board in (*self.settings.input.fixed_boards, *change.boards):
                self.add_announcement(board, item)
        elif change.action == "erase_user":
            self.erasures.append(digest(change.user or "", encoding.USER))
        else:
            self.visibility.append((item, pack_head(change.ts, partition, change.action == "hide")))

    def add_rating(self, field: bytes, value: bytes, item: bytes, vote: Vote | None) -> None:
        self.entries += pack_entry(field, value)
        if vote:
            self._count(item, vote, 1)

    def add_row(self, field: bytes, value: bytes, item: bytes, vote: Vote | None) -> None:
        """Other shards than the item's get the stamp alone, which displaces an older version."""
        if vote and self._shards > 1 and shard_of(item, self._shards) != self.shard:
            value, vote = value[:STAMP_BYTES] + bytes([encoding.ELSEWHERE]), None
        self.rows += pack_row(field, value, (vote and vote.owner) or b"")
        if vote:
            self._count(item, vote, 1)

    def add_anonymous(self, field: bytes, item: bytes, vote: Vote, times: int) -> None:
        self.anonymous[field] = self.anonymous.get(field, 0) + times
        self._count(item, vote, times)

    def add_announcement(self, board: str, item: bytes) -> None:
        self.announced.append((board, item))
        self.mention(board, item)

    def mention(self, board: str, item: bytes) -> None:
        """With nothing to count, the script still puts the item on the board or among the gone."""
        self._shares[board][item + b"\0"] += 0

    def payload(self) -> tuple[bytes, bytes, bytes]:
        counts = [self._deltas(board) for board in self.wholes.keys() | self._shares.keys()]
        layout = [self._levels, self.settings.input.fixed_boards, limits.BLEND_TRIALS if self._blend else 0]
        rest = [self.anonymous, self.erasures, self.visibility, self.announced, +self.tallies]
        return bytes(self.entries), bytes(self.rows), encoding.pack([*layout, counts, *rest])

    def _count(self, item: bytes, vote: Vote, times: int) -> None:
        for board in (None, *vote.boards):
            if times == 1 and type(vote.score) is int:
                self.wholes[board] += item + LEVEL_MARKS[vote.score]
            else:
                counts = self._shares[board]
                for level, share in vote.shares():
                    counts[item + LEVEL_MARKS[level][:1]] += share * times

    def _deltas(self, board: str | None) -> list[object]:
        """The board, its items, and for each delta its item's place from 1, its level and its thousandths."""
        wholes, shares = Counter(bytes(self.wholes[board]).split(b"\xff")[:-1]), self._shares[board]
        keys, places = [*wholes, *shares], dict[bytes, int]()
        owners = [places.setdefault(key[:-1], len(places) + 1) for key in keys]
        thousandths = [*(count * WHOLE for count in wholes.values()), *shares.values()]
        return [board or False, list(places), owners, [key[-1] for key in keys], thousandths]
