"""Counting boards towards their limit."""

from collections.abc import Collection

from stream_app import limits
from stream_app.store.connection import Connection


def admit_boards(redis: Connection, boards: Collection[str]) -> set[str]:
    """Returns those past the limit."""
    room = limits.BOARDS - len(redis.settings.input.fixed_boards)
    refused = redis.run("admit", [redis.control.admitted, redis.control.refused], room, limits.BOARDS, *boards)
    return {name.decode() for name in refused}
