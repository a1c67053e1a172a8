"""The settings as redis-py takes them: TLS, logins and time limits."""

from pathlib import Path
from typing import Any

from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.credentials import CredentialProvider
from redis.retry import Retry

from stream_app.errors import Outage
from stream_app.settings import Redis

TIMEOUT = 3.0
Options = dict[str, Any]


class PasswordFile(CredentialProvider):
    """A login whose password is read for each new connection, so that it may change while we run."""

    def __init__(self, username: str | None, path: str, setting: str) -> None:
        self._username = username or "default"
        self._path = Path(path)
        self._setting = setting

    def get_credentials(self) -> tuple[str, str]:
        try:
            password = self._path.read_text(encoding="utf-8-sig").rstrip("\r\n")
        except OSError as error:
            raise self._unusable(str(error.strerror)) from None
        except UnicodeError:
            raise self._unusable("it is not text in UTF-8") from None
        if not password:
            raise self._unusable("it is empty")
        return self._username, password

    def _unusable(self, reason: str) -> Outage:
        """An outage, since the file may be halfway through being replaced."""
        return Outage(f"Cannot read a password from {self._path}: {reason}. Check {self._setting}.")


def server_options(settings: Redis) -> Options:
    """For a server that holds our data."""
    options = _url_options(settings)
    if settings.password_file:
        username = options.pop("username", None)
        options["credential_provider"] = PasswordFile(username, settings.password_file, "redis.password_file")
    return options


def sentinel_options(settings: Redis) -> Options:
    """Sentinels share the servers' TLS options, but have a login of their own and no databases."""
    options = {name: value for name, value in _url_options(settings).items() if name not in ("username", "password")}
    options["db"] = 0
    if path := settings.sentinel_password_file:
        login = PasswordFile(settings.sentinel_username, path, "redis.sentinel_password_file")
        return options | {"credential_provider": login}
    return options | {"username": settings.sentinel_username, "password": settings.sentinel_password}


def _url_options(settings: Redis) -> Options:
    defaults = {
        "protocol": 2,
        "socket_timeout": TIMEOUT,
        "socket_connect_timeout": TIMEOUT,
        "retry": Retry(NoBackoff(), 0),  # only the caller knows whether a call may be repeated
    }
    given: Options = parse_url(settings.url)  # type: ignore[no-untyped-call]
    return defaults | given
