"""Work on the side that must not hold up the process's exit, as an executor's threads would."""

import threading
from collections.abc import Callable
from concurrent.futures import Future


def in_daemon_thread[T](call: Callable[[], T], name: str) -> Future[T]:
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name=name, daemon=True).start()
    return outcome
