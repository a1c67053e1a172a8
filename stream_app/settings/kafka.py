"""The settings of Kafka: its topics, and how to connect."""

import re
from typing import Annotated, Literal

from msgspec import Meta

from stream_app.settings.section import Count, Name, Section, require_plain

Seconds = Annotated[int, Meta(ge=1, le=300)]
REBALANCE_GRACE = 4  # seconds past a session's end that a rebalance waits for the group's members


class OAuth(Section, frozen=True):
    """An OIDC issuer that gives tokens for client credentials."""

    token_url: Annotated[str, Meta(pattern=r"^https?://[^@\s]+\Z")] | None = None
    client_id: str | None = None
    client_secret: str | None = None
    scope: str | None = None
    audience: str | None = None
    extensions: str | None = None
    ca_file: str | None = None

    def __post_init__(self) -> None:
        for name, value in self.sasl_extensions.items():
            if name == "auth" or not re.fullmatch(r"[A-Za-z]+=[ -~]+", f"{name}={value}"):  # RFC 7628
                raise ValueError("write extensions as name=value,name=value; a name is letters, and not auth")

    @property
    def sasl_extensions(self) -> dict[str, str]:
        pairs = [pair.strip().partition("=") for pair in self.extensions.split(",")] if self.extensions else []
        return {name: value for name, _, value in pairs}

    def __repr__(self) -> str:
        return f"OAuth({self.client_id!r})"  # without the secret


class Kafka(Section, frozen=True):
    brokers: Name = "localhost:9092"
    ratings_topic: Name = "ratings"
    changes_topic: Name = "ranking-changes"
    requests_topic: Name = "rating-requests"
    dead_letter_topic: Name = "ratings-dead-letter"
    commands_topic: Name | None = None
    alerts_topic: Name | None = None
    group_id: Name | None = None
    create_topics: bool = True
    partitions: Count = 6
    dead_letter_contents: bool = True
    client_rack: Name | None = None
    compression: Literal["none", "gzip", "snappy", "lz4", "zstd"] = "lz4"
    request_timeout: Seconds = 15
    session_timeout: Seconds = 6  # the least that a broker allows by default
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"] = "PLAIN"
    sasl_username: str | None = None
    sasl_password: str | None = None
    oauth: OAuth = OAuth()
    aws_region: Annotated[str, Meta(pattern=r"^[a-z]+(-[a-z0-9]+)+\Z")] | None = None
    ssl_ca_file: str | None = None
    ssl_cert_file: str | None = None
    ssl_key_file: str | None = None
    ssl_key_password: str | None = None

    def __post_init__(self) -> None:
        if "://" in self.brokers:
            raise ValueError("write brokers as host:port, and any protocol in security_protocol")
        topics = [*self.input_topics, *self.output_topics]
        for topic in topics:
            require_plain(f"the topic {topic!r}", topic, 249)
        if len(set(topics)) < len(topics):
            raise ValueError("each topic needs a name of its own")
        if self.request_timeout <= self.rebalance_timeout:  # joining the group is one request
            raise ValueError(f"request_timeout must be more than {REBALANCE_GRACE} seconds above session_timeout")
        self._check_login()
        if (self.ssl_ca_file or self.ssl_cert_file) and not self.security_protocol.endswith("SSL"):
            raise ValueError("certificates go with security_protocol SSL or SASL_SSL")

    def _check_login(self) -> None:
        sasl = self.security_protocol.startswith("SASL")
        if self.logs_in_by_token:
            if not sasl:
                raise ValueError(f"sasl_mechanism {self.sasl_mechanism} goes with security_protocol SASL_SSL")
            if self.sasl_username or self.sasl_password:
                raise ValueError(f"sasl_mechanism {self.sasl_mechanism} takes no sasl_username or sasl_password")
        elif sasl != bool(self.sasl_username and self.sasl_password):
            raise ValueError("sasl_username and sasl_password go with security_protocol SASL_SSL or SASL_PLAINTEXT")
        if self.sasl_mechanism == "OAUTHBEARER":
            if not (self.oauth.token_url and self.oauth.client_id and self.oauth.client_secret):
                raise ValueError("OAUTHBEARER needs oauth.token_url, oauth.client_id and oauth.client_secret")
        elif self.oauth != OAuth():
            raise ValueError("the oauth settings go with sasl_mechanism OAUTHBEARER")
        if (self.sasl_mechanism == "AWS_MSK_IAM") != bool(self.aws_region):
            raise ValueError("sasl_mechanism AWS_MSK_IAM and aws_region go together")

    @property
    def logs_in_by_token(self) -> bool:
        return self.sasl_mechanism in ("OAUTHBEARER", "AWS_MSK_IAM")

    @property
    def rebalance_timeout(self) -> int:
        return self.session_timeout + REBALANCE_GRACE

    @property
    def input_topics(self) -> list[str]:
        return [self.ratings_topic, *([self.commands_topic] if self.commands_topic else [])]

    @property
    def output_topics(self) -> list[str]:
        alerts = [self.alerts_topic] if self.alerts_topic else []
        return [self.changes_topic, self.requests_topic, self.dead_letter_topic, *alerts]

    def __repr__(self) -> str:
        return f"Kafka({self.brokers!r})"  # without the secrets
