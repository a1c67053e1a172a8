"""Counting boards towards their limit."""

from collections.abc import Collection

from stream_app import limits
from stream_app.store.connection import Connection


def admit_boards(redis: Connection, boards: Collection[str]) -> set[str]:
    """Returns those past the limit."""
    room = limits.BOARDS - len(redis.settings.input.fixed_boards)
    keys = redis.control
    refused = redis.run("admit", [keys.admitted, keys.refused, keys.retired], room, limits.BOARDS, *boards)
    return {name.decode() for name in refused}


def free_places(redis: Connection, retired: Collection[str]) -> None:
    if retired:
        with redis() as client:
            client.sadd(redis.control.retired, *retired)
            client.srem(redis.control.admitted, *retired)
            client.srem(redis.control.refused, *retired)
