"""A log that clients cannot flood."""

import logging
import math

from aiohttp.http import HttpProcessingError
from aiohttp.web import RequestPayloadError

REPEAT_SECONDS = 60


class Quiet(logging.Filter):
    """Lets each kind of message through once a minute, and none about a malformed request, which may quote a token."""

    def __init__(self) -> None:
        super().__init__()
        self._logged_at: dict[object, float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        error = record.exc_info[1] if record.exc_info else None
        if isinstance(error, HttpProcessingError | RequestPayloadError):
            return False
        kind = (record.msg, type(error))
        if record.created - self._logged_at.get(kind, -math.inf) < REPEAT_SECONDS:
            return False
        self._logged_at[kind] = record.created
        return True


def quiet_logger(name: str) -> logging.Logger:
    logger = logging.getLogger(name)
    logger.addFilter(Quiet())
    return logger
