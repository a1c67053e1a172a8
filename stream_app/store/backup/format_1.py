"""Reads what release 0.1.0 stored, for `pundit migrate` and for importing its exports.

field      the digest of the user, or of the id or review id, and the item; or a row's digest alone
value      microseconds (double) and partition (2 bytes); a level or a kind (1 byte); details (MessagePack), if any
details    b (filled templates), s (shares), t (a trial's digest), h (a blend's values, oldest first),
           and for a row i (item) and u (digest of the user)
anonymous  ratings with no user or id were only counted, under the item's size (2 bytes), the item, and what
           follows the partition in a value
"""

import struct
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgpack

from stream_app.changes import WHOLE
from stream_app.outcomes import BEFORE_MIGRATION
from stream_app.store.ratings import encoding
from stream_app.store.ratings.encoding import DIGEST_BYTES, NO_TIME, RETRACTION, Kind, Version

STAMP = struct.Struct(">dH")
ELSEWHERE, RETRACTED = 253, 255  # kinds; a row was ELSEWHERE on the shards that did not count it


def ratings(pairs: Iterable[tuple[bytes, bytes]], offsets: Mapping[int, int]) -> Iterator[Version]:
    """`offsets` has how far each partition of the ratings topic had been read."""
    for field, value in pairs:
        if len(field) == DIGEST_BYTES:
            yield _row(field, value, offsets)
            continue
        item = field[DIGEST_BYTES:].decode()
        for place, version in enumerate(_details(value[STAMP.size :]).get(b"h", [value])):
            rating = version[STAMP.size :]
            trial = _details(rating).get(b"t", b"")
            # Whether the digest is a user's is not known, so all go into the index.
            yield Version(item, field[:DIGEST_BYTES], _stamp(version, place), _vote(rating), Kind.OF_USER, b"", trial)


def anonymous(pairs: Iterable[tuple[bytes, bytes]]) -> Iterator[Version]:
    """Equal ratings of an item become one, which weighs as much as all of them."""
    for field, times in pairs:
        item_end = 2 + int.from_bytes(field[:2])
        (rater,) = encoding.digests([field], encoding.RECORD).tolist()
        vote = _vote(field[item_end:], int(times) * WHOLE)
        yield Version(field[2:item_end].decode(), rater, encoding.stamp(NO_TIME, 0, 0, 0), vote, Kind.UNNAMED)


def visibility(value: bytes) -> bytes:
    return _stamp(value, 0) + value[-1:]


def tallies(old: Mapping[bytes, bytes]) -> dict[str, int]:
    """It told only the rejected records apart."""
    new = {name.decode(): int(count) for name, count in old.items()}
    if "records" in new:
        new["rejected"] = sum(count for name, count in new.items() if name.startswith("rejected:"))
        new[BEFORE_MIGRATION] = new["records"] - new["rejected"]
    return new


def offsets_by_partition(offsets: Mapping[str, int], topic: str) -> dict[int, int]:
    named = ((*name.rpartition(":"), offset) for name, offset in offsets.items())
    return {int(partition): offset for its_topic, _, partition, offset in named if its_topic == topic}


def _row(row: bytes, value: bytes, offsets: Mapping[int, int]) -> Version:
    """Its time was that of its latest change, not of the rating. It follows all that was read before the migration."""
    changed_at, partition = STAMP.unpack_from(value)
    last_read = max(offsets.get(partition, 0) - 1, 0)
    rating = value[STAMP.size :]
    vote = _vote(rating)
    timestamp = max(int(changed_at) // 1000, 1)
    if vote == RETRACTION:
        # Two shards may name different partitions for a row with no time. In an import, the one that counts it wins.
        timestamp -= 1
    stamp = encoding.stamp(NO_TIME, timestamp, partition, last_read)
    details = _details(rating)
    return Version(details.get(b"i", b"").decode(), row, stamp, vote, Kind.ROW, details.get(b"u", b""))


def _stamp(value: bytes, place: int) -> bytes:
    """With no record timestamp, it loses a tie to any event that comes later."""
    time, partition = STAMP.unpack_from(value)
    return encoding.stamp(int(time), 0, partition, place)


def _vote(rating: bytes, weight: int = WHOLE) -> bytes:
    if rating[0] in (RETRACTED, ELSEWHERE):
        return RETRACTION
    details = _details(rating)
    return encoding.vote(details.get(b"s", rating[0]), [board.decode() for board in details.get(b"b", ())], weight)


def _details(rating: bytes) -> dict[bytes, Any]:
    return msgpack.unpackb(rating[1:], raw=True) if len(rating) > 1 else {}
