"""How both Kafka clients connect: librdkafka, and aiokafka under Faust."""

import logging
import ssl
from functools import partial
from typing import Any

from stream_app.errors import BadInput
from stream_app.kafka.tokens import tokens_for
from stream_app.settings import Kafka

TIMEOUT = 5.0
client_log = logging.getLogger("librdkafka")
client_log.addHandler(logging.NullHandler())
client_log.propagate = False  # its failures reach the user through our own messages


def client_config(kafka: Kafka) -> dict[str, Any]:
    """For any librdkafka client. If the login needs a token and none can be had, this raises an `Outage`."""
    config: dict[str, Any] = {
        "bootstrap.servers": kafka.brokers,
        "client.id": "pundit",
        "client.rack": kafka.client_rack,
        "logger": client_log,
        "reconnect.backoff.max.ms": 1000,
        "socket.timeout.ms": 1000 * kafka.request_timeout,
        # Load balancers drop idle connections without a word, Azure's after four minutes.
        "socket.keepalive.enable": True,
        "topic.metadata.refresh.interval.ms": 60_000,
        "metadata.max.age.ms": 180_000,
        "security.protocol": kafka.security_protocol,
        "sasl.mechanism": _mechanism(kafka) if kafka.security_protocol.startswith("SASL") else None,
        "sasl.username": kafka.sasl_username,
        "sasl.password": kafka.sasl_password,
        "ssl.ca.location": kafka.ssl_ca_file,
        "ssl.certificate.location": kafka.ssl_cert_file,
        "ssl.key.location": kafka.ssl_key_file,
        "ssl.key.password": kafka.ssl_key_password,
    }
    if kafka.logs_in_by_token:
        tokens_for(kafka).current()  # a new client would wait ten seconds for its token, and then not say why
        config["oauth_cb"] = partial(_librdkafka_token, kafka)
    return {key: value for key, value in config.items() if value is not None}


def _librdkafka_token(kafka: Kafka, _config: str | None) -> tuple[str, float, str, dict[str, str]]:
    """librdkafka calls this on a thread of its own before the token expires, and ten seconds after a failure."""
    token = tokens_for(kafka).current()
    return token.value, token.expires_at, kafka.oauth.client_id or "", kafka.oauth.sasl_extensions


def aiokafka_options(kafka: Kafka) -> dict[str, Any]:
    """The same connection, as arguments of aiokafka's client or consumer."""
    return aiokafka_security(kafka) | {
        "bootstrap_servers": [broker.strip() for broker in kafka.brokers.split(",")],
        "client_id": "pundit",
        "request_timeout_ms": 1000 * kafka.request_timeout,
    }


def consumer_options(kafka: Kafka) -> dict[str, Any]:
    """For aiokafka as a member of the consumer group."""
    return aiokafka_options(kafka) | {
        "client_rack": kafka.client_rack,
        "session_timeout_ms": 1000 * kafka.session_timeout,
        "heartbeat_interval_ms": 100 * kafka.session_timeout,  # ten in a session
        "rebalance_timeout_ms": 1000 * kafka.rebalance_timeout,
    }


def aiokafka_security(kafka: Kafka) -> dict[str, Any]:
    from stream_app.kafka.token_provider import TokenProvider  # only those who read pay for importing aiokafka

    return {
        "security_protocol": kafka.security_protocol,
        "ssl_context": _ssl_context(kafka) if kafka.security_protocol.endswith("SSL") else None,
        "sasl_mechanism": _mechanism(kafka),
        "sasl_plain_username": kafka.sasl_username,
        "sasl_plain_password": kafka.sasl_password,
        "sasl_oauth_token_provider": TokenProvider(kafka) if kafka.logs_in_by_token else None,
    }


def _mechanism(kafka: Kafka) -> str:
    """MSK takes its IAM tokens by OAUTHBEARER too."""
    return "OAUTHBEARER" if kafka.logs_in_by_token else kafka.sasl_mechanism


def _ssl_context(kafka: Kafka) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=kafka.ssl_ca_file)
    except OSError as error:
        raise BadInput(f"Cannot use kafka.ssl_ca_file {kafka.ssl_ca_file}: {error}. Name one PEM file.") from None
    if kafka.ssl_cert_file:
        try:  # given no password at all, OpenSSL would ask for one on the terminal
            context.load_cert_chain(kafka.ssl_cert_file, kafka.ssl_key_file, kafka.ssl_key_password or "")
        except OSError as error:
            raise BadInput(
                f"Cannot use kafka.ssl_cert_file {kafka.ssl_cert_file}: {error}. "
                "Check it, kafka.ssl_key_file and kafka.ssl_key_password."
            ) from None
    return context
