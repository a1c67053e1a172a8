"""The bytes of a stored rating (format 2). The scripts in lua/ read and write the same ones.

    digest   96 bits of XXH3, which stand for a user, an id, a review id or a row's key. No id is stored.
    stamp    the event's time in microseconds (7 bytes, signed); then its record's timestamp in milliseconds (6),
             partition (2) and offset (5). Big-endian. Stamps put all events in one order.
    vote     a level; or MessagePack of [level or shares, boards, weight]; or false for a retraction.
             The boards are the filled templates. Shares and weights are in thousandths.
    version  [stamp, vote, kind, name, trial]. The name is the digest of a review, or of a row's user. The trial is
             the digest of the event's id under blend. Either may be empty.
    group    the versions that one rater gave one item: the rater's digest, 0xFF, a size (3 bytes) and MessagePack.
             The usual group, of one version with a level and no name, is just the digest, the level and the stamp.
    page     an item's groups, one after another; or SPLIT, if they lie in up to four pages below this one.
"""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import repeat
from typing import Any, Literal, NamedTuple

import msgpack
import numpy as np
from numpy.typing import ArrayLike, NDArray
from xxhash import xxh3_128_digest

from stream_app.changes import WHOLE

DIGEST_BYTES = 12
STAMP_BYTES = 20
PLAIN_GROUP_BYTES = DIGEST_BYTES + 1 + STAMP_BYTES
PACKED = 0xFF
SPLIT = b"*"
NO_TIME = -(2**53)
COMMANDS_TOPIC = 2**15  # added to the partition in a stamp

# Seeds of the digests, so that a user and an event with one id are two raters
USER, EVENT, ROW, RECORD = range(4)

Vote = int | bytes | Literal[False]


class Kind(IntEnum):
    """What a version is. Only the first four are stored; the others tell the script how to store one."""

    UNNAMED = 0
    REVIEW = 1
    FORMER_REVIEW = 2  # a copy that does not count, left where a review once lay
    ROW = 3
    RESENT_ROW = 4
    OF_USER = 5  # UNNAMED, and an erasure must be able to find it
    DEAD_REVIEW = 6


class Version(NamedTuple):
    """With the item and the rater whose group it is for. The item is empty if the event names none."""

    item: str
    rater: bytes
    stamp: bytes
    vote: Vote
    kind: int
    name: bytes = b""
    trial: bytes = b""


def pack(value: object) -> bytes:
    """MessagePack that Lua can read, which has no type for bytes."""
    packed: bytes = msgpack.packb(value, use_bin_type=False)
    return packed


def unpack(packed: bytes) -> Any:
    return msgpack.unpackb(packed, raw=True)


def digests(names: Sequence[bytes], seed: int) -> NDArray[np.void]:
    whole = b"".join(map(xxh3_128_digest, names, repeat(seed)))
    return np.frombuffer(whole, [("kept", f"V{DIGEST_BYTES}"), ("cut", "V4")])["kept"]


def digest(name: str, seed: int) -> bytes:
    return xxh3_128_digest(name.encode(), seed)[:DIGEST_BYTES]


def stamps(time: ArrayLike, timestamp: ArrayLike, partition: ArrayLike, offset: ArrayLike) -> NDArray[np.void]:
    """Each argument has one number for each stamp, or one for all."""
    fields = np.broadcast_arrays(time, timestamp, partition, offset)
    low_bytes = [
        numbers.astype(">i8").reshape(-1, 1).view(np.uint8)[:, -size:]
        for numbers, size in zip(fields, (7, 6, 2, 5), strict=True)
    ]
    return np.hstack(low_bytes).view(f"V{STAMP_BYTES}").ravel()


def vote(score: int | Sequence[int], boards: Sequence[str] = (), weight: int = WHOLE) -> Vote:
    if isinstance(score, int) and not boards and weight == WHOLE:
        return score
    return pack([score, boards, weight])


def versions_in(item: str, page: bytes) -> Iterator[Version]:
    start = 0
    while start < len(page):
        rater = page[start : start + DIGEST_BYTES]
        level = page[start + DIGEST_BYTES]
        body = start + DIGEST_BYTES + 1
        if level == PACKED:
            start = body + 3 + int.from_bytes(page[body : body + 3])
            yield from (Version(item, rater, *fields) for fields in unpack(page[body + 3 : start]))
        else:
            start += PLAIN_GROUP_BYTES
            yield Version(item, rater, page[body:start], level, Kind.UNNAMED)
