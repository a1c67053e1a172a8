"""Ends a worker that is stuck, so that its supervisor starts a fresh one."""

from stream_app.store.status import WorkerStatus

PATIENCE = 60  # checks, a second apart. They are counted, not timed, so that a suspended process is not blamed.


class Watchdog:
    def __init__(self) -> None:
        self._last: WorkerStatus | None = None
        self._calls = 0
        self._idle_checks = 0

    def stuck(self, status: WorkerStatus, calls: int) -> bool:
        """Whether for too long there has been no heartbeat, or lag with neither a write nor a known reason."""
        silent = status is self._last
        stalled = status.lag > 0 and calls == self._calls and status.problem is None
        self._last = status
        self._calls = calls
        self._idle_checks = self._idle_checks + 1 if silent or stalled else 0
        return self._idle_checks >= PATIENCE
