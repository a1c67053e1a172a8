"""Log lines about rejected records: the first at once, and then one summary for each half minute that has any."""

import logging
import math
import threading
from collections import Counter
from collections.abc import Sequence

from stream_app.ingest.decoding import Reject
from stream_app.ingest.fetched import Partition

PAUSE_SECONDS = 30
log = logging.getLogger(__name__)


class RejectLog:
    """Threads may share it."""

    def __init__(self) -> None:
        self.total = 0
        self.message = ""  # of the latest
        self._lock = threading.Lock()
        self._reasons = Counter[str]()
        self._latest = ""
        self._logged_at = -math.inf

    def add(self, partition: Partition, rejects: Sequence[Reject]) -> None:
        with self._lock:
            self._reasons.update(reject.reason for reject in rejects)
            self.total += len(rejects)
            for reject in rejects[-1:]:
                self.message = reject.message
                self._latest = f"{partition}:{reject.record.offset}: {reject.message.rstrip('.')}"

    def write_if_due(self, now: float) -> None:
        with self._lock:
            if not self._reasons or now < self._logged_at + PAUSE_SECONDS:
                return
            reasons = ", ".join(f"{reason} {count:,}" for reason, count in self._reasons.most_common())
            log.warning("Rejected records: %s. The latest is %s. See pundit dead-letters.", reasons, self._latest)
            self._reasons.clear()
            self._logged_at = now
