import time

from stream_app.store.heartbeats import beat, forget_dead_workers, forget_worker, heartbeats
from stream_app.store.status import WorkerStatus
from tests.harness.store import Store


def test_workers_with_one_name_keep_a_heartbeat_each_until_they_leave_or_are_long_dead(redis_url):
    redis, now = Store(redis_url).redis, time.time()
    first, second, dead = (WorkerStatus("pod:1", at, [], 0, 0, None, n) for n, at in enumerate([now, now, now - 100]))
    for status in (first, second, dead):
        beat(redis, status)
    assert len(heartbeats(redis)) == 3
    forget_dead_workers(redis)
    forget_worker(redis, first)
    assert heartbeats(redis) == [second]
