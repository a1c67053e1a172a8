"""How both Kafka clients connect: librdkafka, and aiokafka under Faust."""

import logging
from typing import Any

from stream_app.settings import Kafka

TIMEOUT = 5.0
client_log = logging.getLogger("librdkafka")
client_log.addHandler(logging.NullHandler())
client_log.propagate = False  # its failures reach the user through our own messages


def client_config(kafka: Kafka) -> dict[str, Any]:
    config = {
        "bootstrap.servers": kafka.brokers,
        "client.id": "pundit",
        "logger": client_log,
        "reconnect.backoff.max.ms": 1000,
        "security.protocol": kafka.security_protocol,
        "sasl.mechanism": kafka.sasl_mechanism if kafka.sasl_username else None,
        "sasl.username": kafka.sasl_username,
        "sasl.password": kafka.sasl_password,
        "ssl.ca.location": kafka.ssl_ca_file,
        "ssl.certificate.location": kafka.ssl_cert_file,
        "ssl.key.location": kafka.ssl_key_file,
        "ssl.key.password": kafka.ssl_key_password,
    }
    return {key: value for key, value in config.items() if value is not None}


def aiokafka_options(kafka: Kafka) -> dict[str, Any]:
    """The same connection, as arguments of aiokafka's consumer."""
    from aiokafka.helpers import create_ssl_context  # only workers pay for the import

    certificates = {"certfile": kafka.ssl_cert_file, "keyfile": kafka.ssl_key_file, "password": kafka.ssl_key_password}
    encrypted = kafka.security_protocol.endswith("SSL")
    return {
        "bootstrap_servers": [broker.strip() for broker in kafka.brokers.split(",")],
        "client_id": "pundit",
        "request_timeout_ms": 15_000,
        "security_protocol": kafka.security_protocol,
        "ssl_context": create_ssl_context(cafile=kafka.ssl_ca_file, **certificates) if encrypted else None,
        "sasl_mechanism": kafka.sasl_mechanism,
        "sasl_plain_username": kafka.sasl_username,
        "sasl_plain_password": kafka.sasl_password,
    }
