"""The settings of Redis."""

from typing import Annotated

from msgspec import Meta

from stream_app import limits
from stream_app.settings.section import Section


class Redis(Section, frozen=True):
    url: str = "redis://localhost:6379/0"
    cluster: bool = False
    shards: Annotated[int, Meta(ge=1, le=limits.SHARDS)] = 1

    def __post_init__(self) -> None:
        if not self.url.startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("url must start with redis://, or with rediss:// for TLS")

    @property
    def address(self) -> str:
        """The URL without credentials or options, safe to show."""
        scheme, _, rest = self.url.partition("://")
        unclear = "@" in rest.partition("?")[2]  # a password could lie on either side
        return f"{scheme}://{'...' if unclear else rest.rpartition('@')[2].partition('?')[0]}"

    def __repr__(self) -> str:
        return f"Redis({self.address!r})"
