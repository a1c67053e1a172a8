"""The alerts that the ranker has raised: one sorted set of them, by the end of their period."""

import time
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from stream_app.store.connection import Connection

if TYPE_CHECKING:
    from stream_app.store.publisher import Draft

KEPT = 10_000  # past this many, those that ended first are dropped
RECENT_SECONDS = 86_400
RAISED = "alerts"  # the field of the ledger that counts them


class StoredAlert(Struct, frozen=True, array_like=True):
    id: str
    item: str
    start: int  # Unix seconds
    end: int
    ratings: int
    mean: float
    usual_mean: float
    sent: bool = True  # False while it has changed since its last event


def read_alerts(redis: Connection) -> list[StoredAlert]:
    """The one that ends last comes first."""
    with redis() as client:
        members = client.zrange(redis.control.alerts, 0, -1, desc=True)
    return list(map(msgspec.json.Decoder(StoredAlert).decode, members))


def count_alerts(redis: Connection) -> tuple[int, int]:
    """How many reach into the last day, and how many were ever raised."""
    with redis() as client:
        recent = client.zcount(redis.control.alerts, time.time() - RECENT_SECONDS, "+inf")
        return recent, int(client.hget(redis.control.ledger, RAISED) or 0)


def draft_alert(draft: Draft, alert: StoredAlert, replaced: StoredAlert | None) -> None:
    if replaced:
        drop_alert(draft, replaced)
    else:
        draft.commands.append(["HINCRBY", draft.keys.ledger, RAISED, 1])
    draft.commands.append(["ZADD", draft.keys.alerts, alert.end, msgspec.json.encode(alert)])
    draft.rows += 2


def drop_alert(draft: Draft, alert: StoredAlert) -> None:
    draft.commands.append(["ZREM", draft.keys.alerts, msgspec.json.encode(alert)])
