"""The right to be the one ranker."""

import secrets
import threading
from collections.abc import Callable
from contextlib import suppress

from stream_app.errors import Outage
from stream_app.store.connection import Connection
from stream_app.store.publisher import hold_lease
from stream_app.store.status import RankerStatus

LEASE_SECONDS = 5.0
RENEW_SECONDS = 0.2


class Lease:
    """`keep` takes and extends it, on a thread of its own so that a long refresh does not lose it.

    `token` is only this process's belief. Redis checks it again with every write.
    """

    def __init__(self, redis: Connection, status: Callable[[], RankerStatus]) -> None:
        self.redis, self._status = redis, status
        self.token: str | None = None

    def confirm(self, token: str) -> bool:
        """Ask Redis whether the lease has been this token's all along."""
        return hold_lease(self.redis, token, LEASE_SECONDS, self._status(), take=False)

    def keep(self, done: threading.Event) -> None:
        while not done.is_set():
            token = self.token or secrets.token_hex(16)
            with suppress(Outage):
                held = hold_lease(self.redis, token, LEASE_SECONDS, self._status(), take=self.token is None)
                self.token = token if held else None
            done.wait(RENEW_SECONDS)
        if self.token:
            with suppress(Outage):
                hold_lease(self.redis, self.token, 0, self._status(), take=False)
