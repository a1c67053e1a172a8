"""Each worker's status, which it writes every second."""

import time

import msgspec

from stream_app.store.connection import Connection
from stream_app.store.contents import whole_hash
from stream_app.store.status import WorkerStatus

FORGET_AFTER_SECONDS = 60


def beat(redis: Connection, status: WorkerStatus) -> None:
    with redis() as client:
        client.hset(redis.control.workers, status.name, msgspec.json.encode(status))


def heartbeats(redis: Connection) -> list[WorkerStatus]:
    return [msgspec.json.decode(each, type=WorkerStatus) for each in whole_hash(redis, redis.control.workers).values()]


def forget_workers(redis: Connection, leaving: str) -> None:
    """Drop that worker's heartbeat, and those of workers long dead."""
    dead = [worker.name for worker in heartbeats(redis) if worker.at < time.time() - FORGET_AFTER_SECONDS]
    with redis() as client:
        client.hdel(redis.control.workers, leaving, *dead)
