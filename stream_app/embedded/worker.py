"""`pundit worker` as a child process, and waiting for it."""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

from stream_app.embedded.processes import Child
from stream_app.settings import Settings, environment_for
from stream_app.store.reader import Reader

PACKAGES = Path(__file__).parents[2]  # the folder that holds ours


def start_worker(settings: Settings, log: Path, *flags: str) -> Child:
    """It runs in the log's folder, where it finds no pundit.toml."""
    command = [sys.executable, "-m", "stream_app", "worker", *flags]
    environment = environment_for(settings)
    if search_path := environment.get("PYTHONPATH"):  # which may hold another package called `core`
        environment["PYTHONPATH"] = os.pathsep.join([str(PACKAGES), search_path])
    return Child(command, log, cwd=log.parent, env=environment)


def published_by_now(reader: Reader) -> Callable[[], bool]:
    """A check that all that Redis holds at this moment is ranked, and its events are in Kafka."""
    since = time.time()

    def check() -> bool:
        status = reader.status()
        return status.ranker is not None and status.ranker.settled_at > since and not status.outbox

    return check
