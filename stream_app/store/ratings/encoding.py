"""The bytes of a stored rating (format 2). The scripts in lua/ read and write the same ones.

digest   96 bits of XXH3, which stand for a user, an id, a review id or a row's key. No id is stored.
stamp    the event's time in microseconds (7 bytes, signed); then its record's timestamp in milliseconds (6),
         partition (2) and offset (5). Big-endian. Stamps put all events in one order.
vote     a byte with the level; or MessagePack of [level or shares, boards, weight]; or nothing, for a retraction.
         The boards are the filled templates. Shares and weights are in thousandths.
entry    one version of a rating: the digest of its rater, a lead byte and a stamp.
         For a rating with a level and nothing else, the lead is the level, and that is all.
         Any other lead is DETAILED plus the kind and its flags. Then follow the vote's size (2 bytes) and the vote;
         with HAS_NAME the digest of the review, or of a row's user; and with HAS_TRIAL that of a trial's id.
         The flag 16, on a rater's first entry, says that an exclusion keeps the rater's vote out of the counts.
page     entries of one item; or "*", if they lie in up to four pages below this one.
"""

from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from io import BytesIO
from itertools import repeat
from typing import NamedTuple

import msgpack
import numpy as np
from numpy.typing import ArrayLike, NDArray
from xxhash import xxh3_128_digest

from stream_app.changes import WHOLE

DIGEST_BYTES = 12
STAMP_BYTES = 20
PLAIN_BYTES = DIGEST_BYTES + 1 + STAMP_BYTES
DETAILED, HAS_NAME, HAS_TRIAL = 128, 4, 8
NO_STAMP = bytes(STAMP_BYTES)
ABSENT_ROW = b"\xff"  # as in lua/lib/rows.lua
DEAD_REVIEW = bytes(DIGEST_BYTES)  # as in lua/lib/reviews.lua
INDEX_PARTS = 64  # as in lua/lib/index.lua
NO_TIME = -(2**53)
COMMANDS_TOPIC = 2**15  # added to the partition in a stamp

# Seeds of the digests, so that a user and an event with one id are two raters
USER, EVENT, ROW, RECORD = range(4)

RETRACTION = b""  # as a vote


class Kind(IntEnum):
    """What a version is. Only the first four are stored; the others tell the script how to store one."""

    UNNAMED = 0
    REVIEW = 1
    FORMER_REVIEW = 2  # a copy that does not count, left where a review once lay
    ROW = 3
    OF_USER = 4  # UNNAMED, and an erasure must be able to find it
    DEAD_REVIEW = 5


WRITTEN_AS = (Kind.OF_USER, Kind.REVIEW, Kind.REVIEW, Kind.ROW)  # each stored kind


class Version(NamedTuple):
    """With the item and the rater whose group it is for. The item is empty if the event names none."""

    item: str
    rater: bytes
    stamp: bytes
    vote: bytes
    kind: int
    name: bytes = b""
    trial: bytes = b""


def pack(value: object) -> bytes:
    """MessagePack that Lua can read, which has no type for bytes."""
    packed: bytes = msgpack.packb(value, use_bin_type=False)
    return packed


def digests(names: Iterable[bytes], seed: int) -> NDArray[np.void]:
    whole = b"".join(map(xxh3_128_digest, names, repeat(seed)))
    return np.frombuffer(whole, [("kept", f"V{DIGEST_BYTES}"), ("cut", "V4")])["kept"]


def digest(name: str, seed: int) -> bytes:
    return xxh3_128_digest(name.encode(), seed)[:DIGEST_BYTES]


def stamp(time: int, timestamp: int, partition: int, offset: int) -> bytes:
    return time.to_bytes(7, signed=True) + timestamp.to_bytes(6) + partition.to_bytes(2) + offset.to_bytes(5)


def stamps(time: ArrayLike, timestamp: ArrayLike, partition: ArrayLike, offset: ArrayLike) -> NDArray[np.void]:
    """The same for columns of numbers."""
    time, timestamp, partition, offset = (np.asarray(each, np.int64) for each in (time, timestamp, partition, offset))
    words = np.empty(len(time), ">i8,>i8,>u4")
    words["f0"] = time << 8 | timestamp >> 40
    words["f1"] = timestamp << 24 | partition << 8 | offset >> 32 & 0xFF
    words["f2"] = offset
    return words.view(f"V{STAMP_BYTES}")


def vote(score: int | Sequence[int], boards: Sequence[str] = (), weight: int = WHOLE) -> bytes:
    if isinstance(score, int) and not boards and weight == WHOLE:
        return bytes([score])
    return pack([score, boards, weight])


def versions_in(item: str, page: bytes) -> Iterator[Version]:
    """Such that writing them gives the page again. It does not say who is a user, so all raters go into the index."""
    for start, end in _entries(page):
        rater = page[start : start + DIGEST_BYTES]
        lead = page[start + DIGEST_BYTES]
        stamp = page[start + DIGEST_BYTES + 1 : start + PLAIN_BYTES]
        if lead < DETAILED:
            yield Version(item, rater, stamp, bytes([lead]), Kind.OF_USER)
            continue
        read = BytesIO(page[start + PLAIN_BYTES : end]).read
        vote = read(int.from_bytes(read(2)))
        name = read(DIGEST_BYTES if lead & HAS_NAME else 0)
        yield Version(item, rater, stamp, vote, WRITTEN_AS[lead % HAS_NAME], name, read())


def entry_count(page: bytes) -> int:
    return sum(1 for _ in _entries(page))


def _entries(page: bytes) -> Iterator[tuple[int, int]]:
    """Where each starts and ends."""
    start = 0
    while start < len(page):
        lead = page[start + DIGEST_BYTES]
        end = start + PLAIN_BYTES
        if lead >= DETAILED:
            end += 2 + int.from_bytes(page[end : end + 2]) + DIGEST_BYTES * (lead & (HAS_NAME | HAS_TRIAL)).bit_count()
        yield start, end
        start = end
