"""Events on their way from Redis to Kafka."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from stream_app.store.connection import Connection

ENTRIES_A_READ = 500


class Entry(NamedTuple):
    id: bytes
    destination: str
    events: list[tuple[bytes, bytes]]


def oldest_entries(redis: Connection, most: int = ENTRIES_A_READ) -> list[Entry]:
    with redis() as client:
        entries = client.xrange(redis.control.outbox, count=most)
    return [
        Entry(entry_id, destination.decode(), msgspec.msgpack.decode(events, type=list[tuple[bytes, bytes]]))
        for entry_id, fields in entries
        for destination, events in fields.items()
    ]


def drop_entries(redis: Connection, entries: Sequence[Entry]) -> None:
    pairs = [value for entry in entries for value in (entry.id, len(entry.events))]
    redis.run("delivered", [redis.control.outbox, redis.control.ledger], *pairs)
