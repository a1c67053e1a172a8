"""Each board's latest changes, without their rows. A list for each board, so that busy ones crowd out no other."""

import msgspec
from msgspec import Struct

from stream_app.events import Move, RankingChanged
from stream_app.store.connection import Connection
from stream_app.store.publisher import Draft

KEPT = 20


class Change(Struct):
    """The moves of one `ranking_changed` event."""

    version: int
    at: str
    changes: list[Move]


def draft_moves(draft: Draft, event: RankingChanged) -> None:
    key = draft.keys.moves + event.board
    draft.commands.append(["RPUSH", key, msgspec.msgpack.encode(Change(event.version, event.at, event.changes))])
    draft.commands.append(["LTRIM", key, -KEPT, -1])
    draft.rows += 2


def read_moves(redis: Connection, board: str) -> list[Change]:
    """The latest comes first."""
    with redis() as client:
        stored = client.lrange(redis.control.moves + board, 0, -1)
    return [msgspec.msgpack.decode(change, type=Change) for change in reversed(stored)]
