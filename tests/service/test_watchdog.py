import pytest

from stream_app.service.watchdog import PATIENCE, Watchdog
from stream_app.store.status import WorkerStatus


def status(lag=0, problem=None):
    return WorkerStatus("worker", 0, [], lag, 0, problem)


@pytest.mark.parametrize(
    ("state", "stuck"),
    [({"lag": 5}, True), ({}, False), ({"lag": 5, "problem": "Redis is down"}, False)],
)
def test_only_lag_without_progress_or_reason_is_stuck(state, stuck):
    watchdog = Watchdog()
    assert [watchdog.stuck(status(**state), 0) for _ in range(PATIENCE)] == [False] * (PATIENCE - 1) + [stuck]


def test_a_worker_whose_heartbeat_stopped_is_stuck():
    watchdog, last = Watchdog(), status()
    assert any(watchdog.stuck(last, 0) for _ in range(PATIENCE + 1))


def test_any_write_starts_the_count_again_though_no_batch_ends():
    watchdog = Watchdog()
    assert not any(watchdog.stuck(status(lag=5), check // (PATIENCE - 1)) for check in range(5 * PATIENCE))
