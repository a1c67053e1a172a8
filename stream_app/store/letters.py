"""What Redis remembers of rejected records."""

from collections.abc import Collection, Mapping

import msgspec

from stream_app.store.connection import Connection
from stream_app.store.contents import whole_set


def resent_origins(redis: Connection) -> set[str]:
    return {origin.decode() for origin in whole_set(redis, redis.control.resent)}


def note_resent(redis: Connection, origins: Collection[str]) -> None:
    with redis() as client:
        if origins:
            client.sadd(redis.control.resent, *origins)


def provisional_places(redis: Connection) -> set[str]:
    """The "topic:partition:offset" of dead letters whose records may yet count, or have counted, where they lie."""
    return {place.decode() for place in whole_set(redis, redis.control.provisional)}


def note_provisional(redis: Connection, places: Collection[str], provisional: bool) -> None:
    with redis() as client:
        (client.sadd if provisional else client.srem)(redis.control.provisional, *places)


def note_held(redis: Connection, partition: str, tallies: Mapping[str, int]) -> None:
    """For `pundit status`: the rejects that a new namespace holds back, until the partition's offset moves."""
    with redis() as client:
        client.hset(redis.shards[0].held, partition, msgspec.json.encode(dict(tallies)))
