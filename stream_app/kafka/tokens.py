"""The login token that all of a process's Kafka clients share, and when it is renewed."""

import logging
import threading
import time
from collections.abc import Callable
from functools import cache, partial

from stream_app.errors import KafkaOutage, Outage, PunditError
from stream_app.kafka.issuers import Token, msk_token, oidc_token
from stream_app.settings import Kafka

RETRY_SECONDS = 1  # clients ask at every attempt to connect, far more often than an issuer should be asked
log = logging.getLogger(__name__)


class Tokens:
    """Renews a token once half its life is over. While that fails, the old one serves until it expires."""

    def __init__(self, issue: Callable[[float], Token], clock: Callable[[], float] = time.time) -> None:
        self.problem: str | None = None  # why the last renewal failed
        self._issue = issue
        self._clock = clock
        self._lock = threading.Lock()
        self._token: Token | None = None
        self._renew_at = 0.0

    def current(self) -> Token:
        """A token that has not expired, or else an `Outage` that says why not. It may wait for the issuer."""
        with self._lock:
            if self._clock() >= self._renew_at:
                self._renew()
            if self._token and self._clock() < self._token.expires_at:
                return self._token
            raise KafkaOutage(
                self.problem or "The token for Kafka expired before it arrived. Give tokens a longer life."
            )

    def _renew(self) -> None:
        try:
            self._token = self._issue(self._clock())
        except PunditError as error:
            if not self._token and not isinstance(error, Outage):
                raise  # a wrong setting, since it has never worked
            if self._token and not self.problem:
                log.warning("Cannot renew the login to Kafka. %s", error)
            self.problem = str(error)
            self._renew_at = self._clock() + RETRY_SECONDS
        else:
            self.problem = None
            self._renew_at = (self._token.issued_at + self._token.expires_at) / 2


@cache
def tokens_for(kafka: Kafka) -> Tokens:
    return Tokens(partial(msk_token, kafka.aws_region) if kafka.aws_region else partial(oidc_token, kafka.oauth))
