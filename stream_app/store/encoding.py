"""How a rating is laid out in Redis (format 1). lua/apply.lua reads the same bytes.

Ratings lie in up to 262,144 small hashes a shard, which Redis packs tightly. The first 18 bits of a 96-bit digest
of the user pick the hash, so an erasure knows where to look and the user's id is stored nowhere.

    field   digest of the user, or of the event id, + item      a database row: digest of its key alone
    value   stamp + vote
    stamp   microseconds (double) + partition (2 bytes), big-endian
    vote    level or kind (1 byte) + details (MessagePack; absent for a plain rating)

The details are b (filled board templates), s (shares), t (a trial's tag) and h (the trials, oldest first) under blend,
and i (item) and u (digest of the user) for a row.

A row's hash is picked by its key. So that an erasure finds it, user digest + row digest is appended to one of 64
`owners` strings, picked by the digest's last byte. That stays if the row is deleted or changes hands; an erasure
searches the one string and zeroes what it finds. A second write for each row would cost Redis as much as the first.
"""

import struct
from collections.abc import Callable, Sequence
from functools import lru_cache

import msgpack
from msgspec import Struct
from xxhash import xxh3_128_digest

from stream_app import limits
from stream_app.inputs.changes import WHOLE, Change

DIGEST_BYTES = 12
STAMP_BYTES = 10
ELSEWHERE, SHARES, RETRACTED = 253, 254, 255  # kinds; a row is ELSEWHERE on the shards that do not count it
USER, EVENT, ROW = range(3)  # seeds, so that a user and an event with one id are two raters
BUCKET_NAMES = bytes(48 + byte % 64 for byte in range(256))

PLAIN_BYTES = STAMP_BYTES + 1

pack_head = struct.Struct(">dHB").pack
_pack_details = msgpack.Packer(use_bin_type=False).pack


def pack_entry(field: bytes, value: bytes) -> bytes:
    """A rating on its way to the script: the end of its hash's name, then field and value, each after its size."""
    return b"".join((field[:3].translate(BUCKET_NAMES), len(field).to_bytes(2), field, len(value).to_bytes(2), value))


# The same bytes for a plain rating, from their parts in one call; by the size of the item
PLAIN_ENTRY_PACKERS = [struct.Struct(f">3sH{DIGEST_BYTES}s{size}sHdHB").pack for size in range(limits.ID_BYTES + 1)]


@lru_cache(maxsize=2 * limits.BOARDS)
def boards_detail(boards: tuple[str, ...]) -> bytes:
    """What follows those bytes, for a plain rating with filled templates."""
    details: bytes = _pack_details({"b": boards})
    return details


def pack_row(field: bytes, value: bytes, owner: bytes) -> bytes:
    """A row on its way to the script. Its field has a fixed size, and its user's digest, if any, comes last."""
    bucket = field[:3].translate(BUCKET_NAMES)
    return b"".join((bucket, field, len(value).to_bytes(2), value, len(owner).to_bytes(), owner))


def plain_row_packer(item_bytes: int) -> Callable[[bytes, int, int, int, bytes, bytes], bytes]:
    """What makes the same bytes in one call, for a row with a level and a user. It cuts the digests to size."""
    details = _pack_details({"i": bytes(item_bytes), "u": bytes(DIGEST_BYTES)})
    opening, between = details[: -DIGEST_BYTES - 3 - item_bytes], details[-DIGEST_BYTES - 3 : -DIGEST_BYTES]
    digest, size = f"{DIGEST_BYTES}s", PLAIN_BYTES + len(details)
    packed = struct.Struct(f">3s{digest}HdHB{len(opening)}s{item_bytes}s3s{digest}B{digest}").pack

    def pack(field: bytes, ts: int, partition: int, level: int, item: bytes, owner: bytes) -> bytes:
        bucket = field.translate(BUCKET_NAMES)
        return packed(bucket, field, size, ts, partition, level, opening, item, between, owner, DIGEST_BYTES, owner)

    return pack


def digest(name: str | bytes, seed: int) -> bytes:
    return xxh3_128_digest(name.encode() if isinstance(name, str) else name, seed)[:DIGEST_BYTES]


def pack(value: object) -> bytes:
    packed: bytes = msgpack.packb(value, use_bin_type=False)
    return packed


class Vote(Struct, gc=False):
    """What a rating adds to histograms."""

    score: int | Sequence[int]  # a level, or shares
    boards: Sequence[str]  # besides the fixed ones
    owner: bytes | None = None  # the digest of a row's user

    def shares(self) -> list[tuple[int, int]]:
        """Levels with their thousandths."""
        return [(self.score, WHOLE)] if isinstance(self.score, int) else [s for s in enumerate(self.score) if s[1]]


def encode_rating(change: Change, partition: int, blend: bool) -> tuple[bytes, Vote | None]:
    """The value to store, and its vote unless it is a retraction."""
    if change.action == "retract":
        return pack_head(change.ts, partition, RETRACTED), None
    vote, details = Vote(change.score, change.boards), dict[str, object]()
    if change.boards:
        details["b"] = change.boards
    if change.row is not None:
        details["i"] = change.item
        if change.user is not None:
            details["u"] = vote.owner = digest(change.user, USER)
    elif blend and change.id is not None:
        details["t"] = digest(change.id, EVENT)
    if isinstance(change.score, int):
        kind = change.score
    else:
        kind, details["s"] = SHARES, change.score
    return pack_head(change.ts, partition, kind) + (_pack_details(details) if details else b""), vote


def decode_rating(field: bytes, value: bytes) -> tuple[bytes, Vote | None]:
    """The item, which a deleted row lacks, and the vote unless it is a retraction."""
    return _decode(field[DIGEST_BYTES:], value[STAMP_BYTES:])


def anonymous_field(item: bytes, vote: bytes) -> bytes:
    """Ratings with neither user nor id are only counted, by item and vote."""
    return len(item).to_bytes(2) + item + vote


def decode_anonymous(field: bytes) -> tuple[bytes, Vote | None]:
    end = 2 + int.from_bytes(field[:2])
    return _decode(field[2:end], field[end:])


def _decode(item: bytes, vote: bytes) -> tuple[bytes, Vote | None]:
    if len(vote) == 1:
        return item, None if vote[0] == RETRACTED else Vote(vote[0], ())
    details = msgpack.unpackb(vote[1:], raw=True)
    boards = [board.decode() for board in details.get(b"b", ())]
    return details.get(b"i", item), Vote(details.get(b"s", vote[0]), boards, details.get(b"u"))
