"""How a rating is laid out in Redis (format 1). lua/apply.lua reads the same bytes.

Ratings lie in up to 262,144 small hashes a shard, which Redis packs tightly. The first 18 bits of a 96-bit digest
of the user pick the hash, so an erasure knows where to look and the user's id is stored nowhere.

    field   digest of the user, or of the event id, + item      a database row: digest of its key alone
    value   stamp + vote
    stamp   microseconds (double) + partition (2 bytes), big-endian
    vote    level or kind (1 byte) + details (MessagePack; absent for a plain rating)

The details are b (filled board templates), s (shares), t (a trial's tag) and h (the trials, oldest first) under blend,
and i (item) and u (digest of the user) for a row. A row's user also gets the field user digest + row digest, empty.
"""

import struct
from typing import Any

import msgpack
from xxhash import xxh3_128_digest

from stream_app.inputs.changes import Change

DIGEST_BYTES = 12
STAMP_BYTES = 10
ELSEWHERE, SHARES, RETRACTED = 253, 254, 255  # kinds; a row is ELSEWHERE on the shards that do not count it
USER, EVENT, ROW = range(3)  # seeds, so that a user and an event with one id are two raters
BUCKET_NAMES = bytes(48 + byte % 64 for byte in range(256))

pack_head = struct.Struct(">dHB").pack


def digest(name: str, seed: int) -> bytes:
    return xxh3_128_digest(name.encode(), seed)[:DIGEST_BYTES]


def pack(value: object) -> bytes:
    packed: bytes = msgpack.packb(value, use_bin_type=False)
    return packed


def encode_value(change: Change, partition: int, blend: bool) -> bytes:
    if change.action == "retract":
        return pack_head(change.ts, partition, RETRACTED)
    details: dict[str, object] = {}
    if change.boards:
        details["b"] = change.boards
    if change.row is not None:
        details["i"] = change.item
        if change.user is not None:
            details["u"] = digest(change.user, USER)
    elif blend and change.id is not None:
        details["t"] = digest(change.id, EVENT)
    if isinstance(change.score, int):
        kind = change.score
    else:
        kind, details["s"] = SHARES, change.score
    return pack_head(change.ts, partition, kind) + (pack(details) if details else b"")


def details_of(vote: bytes) -> dict[bytes, Any]:
    return msgpack.unpackb(vote[1:], raw=True) if len(vote) > 1 else {}
