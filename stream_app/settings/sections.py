"""The settings of the servers and of the ranking."""

import re
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from stream_app import limits
from stream_app.settings.section import Name, Section
from stream_app.settings.source import Input, Scale

Count = Annotated[int, Meta(ge=1, le=10**9)]
Rows = Annotated[int, Meta(ge=1, le=limits.DEPTH)]
Seconds = Annotated[float, Meta(ge=0, le=1e9)]


def _require_plain(what: str, name: str, most: int) -> None:
    if not re.fullmatch(r"[A-Za-z0-9._-]+", name) or len(name) > most:
        raise ValueError(f"{what} must be 1 to {most} letters, digits, dots, dashes or underscores")


class Kafka(Section, frozen=True):
    brokers: Name = "localhost:9092"
    ratings_topic: Name = "ratings"
    changes_topic: Name = "ranking-changes"
    requests_topic: Name = "rating-requests"
    dead_letter_topic: Name = "ratings-dead-letter"
    commands_topic: Name | None = None
    group_id: Name | None = None
    create_topics: bool = True
    partitions: Count = 6
    dead_letter_contents: bool = True
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    sasl_username: str | None = None
    sasl_password: str | None = None
    ssl_ca_file: str | None = None
    ssl_cert_file: str | None = None
    ssl_key_file: str | None = None
    ssl_key_password: str | None = None

    def __post_init__(self) -> None:
        if "://" in self.brokers:
            raise ValueError("write brokers as host:port, and any protocol in security_protocol")
        topics = [*self.input_topics, *self.output_topics]
        for topic in topics:
            _require_plain(f"the topic {topic!r}", topic, 249)
        if len(set(topics)) < len(topics):
            raise ValueError("each topic needs a name of its own")
        if self.security_protocol.startswith("SASL") != bool(self.sasl_username and self.sasl_password):
            raise ValueError("sasl_username and sasl_password go with security_protocol SASL_SSL or SASL_PLAINTEXT")
        if (self.ssl_ca_file or self.ssl_cert_file) and not self.security_protocol.endswith("SSL"):
            raise ValueError("certificates go with security_protocol SSL or SASL_SSL")

    @property
    def input_topics(self) -> list[str]:
        return [self.ratings_topic, *([self.commands_topic] if self.commands_topic else [])]

    @property
    def output_topics(self) -> list[str]:
        return [self.changes_topic, self.requests_topic, self.dead_letter_topic]

    def __repr__(self) -> str:
        return f"Kafka({self.brokers!r})"  # without the secrets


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


class Http(Section, frozen=True):
    enabled: bool = True
    host: Name = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 6066
    token: Name | None = None

    def __repr__(self) -> str:
        return f"Http({self.host!r}, {self.port})"  # without the token


class Ranking(Section, frozen=True):
    model: Literal["pundit", "confidence"] = "pundit"
    k: Count = 10
    n: Rows = 10
    depth: Rows = 500
    epsilon: Annotated[float, Meta(ge=1e-9, le=1e9)] = 0.05
    c: Annotated[float, Meta(gt=0, le=1e6)] | None = None
    min_ratings: Count | None = None
    debounce: Seconds = 0.1
    max_wait: Seconds = 1.0
    requests: bool = True
    max_requests: Count | None = None
    remind_after: Seconds = 3600


class Settings(Section, frozen=True):
    namespace: str = "pundit"
    kafka: Kafka = Kafka()
    redis: Redis = Redis()
    http: Http = Http()
    scale: Scale = Scale()
    input: Input = Input()
    ranking: Ranking = Ranking()
    boards: dict[str, dict[str, Any]] = {}  # noqa: RUF012 (msgspec copies it)

    def __post_init__(self) -> None:
        _require_plain("namespace", self.namespace, 100)
        for pattern, overrides in self.boards.items():
            try:
                msgspec.convert(overrides, Ranking, strict=False)
            except msgspec.ValidationError as error:
                raise ValueError(f'[boards."{pattern}"]: {error}') from None

    @property
    def group_id(self) -> str:
        return self.kafka.group_id or self.namespace

    def ranking_of(self, board: str) -> Ranking:
        """`[ranking]` under each `[boards."pattern"]` that matches, the longest pattern last."""
        merged = msgspec.structs.asdict(self.ranking)
        for pattern in sorted(self.boards, key=lambda pattern: (pattern == board, len(pattern))):
            if pattern == board or fnmatchcase(board, pattern):
                merged |= self.boards[pattern]
        return msgspec.convert(merged, Ranking, strict=False)
