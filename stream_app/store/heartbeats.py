"""Each worker's status, which it writes every second."""

import time

import msgspec

from stream_app.store.connection import Connection
from stream_app.store.contents import whole_hash
from stream_app.store.status import WorkerStatus

FORGET_AFTER_SECONDS = 60


def beat(redis: Connection, status: WorkerStatus) -> None:
    with redis() as client:
        client.hset(redis.control.workers, _field(status), msgspec.json.encode(status))


def heartbeats(redis: Connection) -> list[WorkerStatus]:
    return [msgspec.json.decode(each, type=WorkerStatus) for each in whole_hash(redis, redis.control.workers).values()]


def forget_worker(redis: Connection, leaving: WorkerStatus) -> None:
    with redis() as client:
        client.hdel(redis.control.workers, _field(leaving))


def forget_dead_workers(redis: Connection) -> None:
    long_ago = time.time() - FORGET_AFTER_SECONDS
    for field, stored in whole_hash(redis, redis.control.workers).items():
        if msgspec.json.decode(stored, type=WorkerStatus).at < long_ago:
            with redis() as client:
                client.hdel(redis.control.workers, field)


def _field(status: WorkerStatus) -> str:
    """Workers in containers may share a name."""
    return f"{status.name} {status.started}"
