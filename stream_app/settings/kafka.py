"""The settings of Kafka: its topics, and how to connect."""

from typing import Literal

from stream_app.settings.section import Count, Name, Section, require_plain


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
            require_plain(f"the topic {topic!r}", topic, 249)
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
