"""The settings of Redis."""

import re
from typing import Annotated

from msgspec import Meta

from stream_app import limits
from stream_app.settings.section import Name, Section

SENTINEL_PORT = 26379
HOST_AND_PORT = re.compile(r"(?P<host>[\w.-]+|\[[0-9A-Fa-f:.]+\])(:(?P<port>[0-9]{1,5}))?")
URL_WITH_PASSWORD = re.compile(r"://[^/:]*:[^/]+@|[?&]password=")


class Redis(Section, frozen=True):
    url: str = "redis://localhost:6379/0"
    cluster: bool = False
    shards: Annotated[int, Meta(ge=1, le=limits.SHARDS)] = 1
    password_file: Name | None = None
    sentinels: Name | None = None
    sentinel_username: Name | None = None
    sentinel_password: Name | None = None
    sentinel_password_file: Name | None = None

    def __post_init__(self) -> None:
        if not self.url.startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("url must start with redis://, or with rediss:// for TLS")
        if self.url.startswith("unix://") and (self.cluster or self.sentinels):
            raise ValueError("a unix:// url goes with neither cluster nor sentinels")
        if self.password_file and URL_WITH_PASSWORD.search(self.url):
            raise ValueError("give the password in url or in password_file, not in both")
        if self.sentinels:
            self._check_sentinels()
        elif self.sentinel_username or self.sentinel_password or self.sentinel_password_file:
            raise ValueError("a login for the sentinels goes with sentinels")

    def _check_sentinels(self) -> None:
        if self.cluster:
            raise ValueError("a cluster has no sentinels; remove one of the two settings")
        if not self.sentinel_addresses:
            raise ValueError("sentinels must name at least one host:port")
        if not re.fullmatch(r"[\w.-]+", self.sentinel_service):
            raise ValueError("with sentinels, url has the primary's name in place of host:port, as in redis://mymaster")
        if self.sentinel_password and self.sentinel_password_file:
            raise ValueError("give sentinel_password or sentinel_password_file, not both")
        if self.sentinel_username and not (self.sentinel_password or self.sentinel_password_file):
            raise ValueError("sentinel_username needs sentinel_password or sentinel_password_file")

    @property
    def address(self) -> str:
        """The URL without credentials or options, safe to show."""
        scheme, _, rest = self.url.partition("://")
        unclear = "@" in rest.partition("?")[2]  # a password could lie on either side
        return f"{scheme}://{'...' if unclear else rest.rpartition('@')[2].partition('?')[0]}"

    @property
    def sentinel_service(self) -> str:
        """The name under which the sentinels watch the primary. A URL parser would put it in lower case."""
        return self.address.split("/")[2]

    @property
    def sentinel_addresses(self) -> list[tuple[str, int]]:
        return [_host_and_port(entry) for entry in (self.sentinels or "").replace(",", " ").split()]

    def __repr__(self) -> str:
        return f"Redis({self.address!r})"


def _host_and_port(sentinel: str) -> tuple[str, int]:
    match = HOST_AND_PORT.fullmatch(sentinel)
    if not match or int(match["port"] or 0) > 65535:
        raise ValueError("write sentinels as host:port, separated by commas")
    return match["host"].strip("[]"), int(match["port"] or SENTINEL_PORT)
