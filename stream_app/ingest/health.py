"""Why a worker is not working just now, and waiting that out."""

import logging
import time
from collections.abc import Callable, Iterator

from stream_app.errors import Outage

log = logging.getLogger(__name__)


def backoff() -> Iterator[float]:
    yield from (0.05, 0.1, 0.25, 0.5)
    while True:
        yield 1.0


class Health:
    """The outages under way, by the activity that met them."""

    def __init__(self) -> None:
        self._problems: dict[str, Outage] = {}

    @property
    def problem(self) -> Outage | None:
        return next(iter(self._problems.copy().values()), None)

    def report(self, activity: str, problem: Outage) -> None:
        if not self._problems:
            log.warning("%s Waiting.", problem)
        self._problems[activity] = problem

    def clear(self, activity: str) -> None:
        if self._problems.pop(activity, None) and not self._problems:
            log.info("Working again.")

    def persist[T](self, activity: str, attempt: Callable[[], T]) -> T:
        """Repeat until no outage is in the way. It sleeps, so call it on a thread."""
        pauses = backoff()
        while True:
            try:
                result = attempt()
            except Outage as outage:
                self.report(activity, outage)
                time.sleep(next(pauses))
            else:
                self.clear(activity)
                return result
