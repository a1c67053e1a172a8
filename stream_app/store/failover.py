"""Keeps a client on the server that the settings lead to now.

Open sockets outlive a failover. The old server may then refuse writes, fall silent, or go on answering as if nothing
had happened. The first two show as errors, after which the client is discarded. Only a new search shows the third.
"""

import threading
import time
from typing import Any

from redis import exceptions

from stream_app.errors import PunditError
from stream_app.store.discovery import DetachedReplica, Discovery

# Together less than the ranker's lease, so that workers leave an old primary before the new one has another ranker.
CHECK_SECONDS = 3.0
CHECK_WAIT_SECONDS = 1.0


class Session:
    """A client and its pool of sockets. They close once no thread holds the session, so never under a call."""

    def __init__(self, client: Any, identity: object) -> None:
        self.client = client
        self.identity = identity
        self.checked_at = time.monotonic()

    def __del__(self) -> None:
        self.client.close()


class Failover:
    """Threads may share it. Two that race at worst connect or check twice, so there is no lock to wait for."""

    def __init__(self, discovery: Discovery) -> None:
        self._discovery = discovery
        self._session: Session | None = None

    def session(self) -> Session:
        self._check_if_due()
        session = self._session
        if session is None:
            target = self._discovery.find()
            session = Session(self._discovery.open_client(target), target.identity)
            self._session = self._session or session
        return session

    def discard(self, session: Session) -> None:
        if self._session is session:
            self._session = None

    def _check_if_due(self) -> None:
        session = self._session
        now = time.monotonic()
        if session is None or now - session.checked_at < CHECK_SECONDS:
            return
        was_idle = now - session.checked_at > CHECK_SECONDS + CHECK_WAIT_SECONDS
        session.checked_at = now
        # On a thread, so that a silent sentinel or name server does not hold up a client that works.
        check = threading.Thread(target=self._check, args=(session,), name="redis-check", daemon=True)
        check.start()
        if was_idle:  # the server may have been left long ago, so not even one read should go there
            check.join(CHECK_WAIT_SECONDS)

    def _check(self, session: Session) -> None:
        try:
            identity = self._discovery.find().identity
        except DetachedReplica:
            identity = None
        except exceptions.RedisError, PunditError:
            return  # no better server is known, and the open sockets may well work
        if identity is None or identity != session.identity:
            self.discard(session)
