"""Why aiokafka cannot connect. It keeps the cause to its own log, so we make one more connection and watch that."""

import asyncio
import ssl
from collections.abc import Awaitable

from aiokafka.conn import collect_hosts, create_conn
from aiokafka.errors import KafkaConnectionError, KafkaError

from stream_app.errors import KafkaOutage, PunditError
from stream_app.kafka.connection import aiokafka_security
from stream_app.kafka.token_provider import NoToken
from stream_app.settings import Kafka

PROBE_MS = 2000
# OpenSSL's X509_V_ERR codes for what only its strict mode refuses, which Python turns on
STRICT_CHECKS = range(80, 95)


async def bootstrap(start: Awaitable[None], kafka: Kafka) -> None:
    """Wait for a client or consumer to start, or raise an error that says why it could not."""
    try:
        await start
    except (KafkaError, ValueError) as error:  # SCRAM raises the second
        raise await explain(error, kafka) from None


async def explain(error: Exception, kafka: Kafka) -> KafkaOutage:
    """What to tell the user about a failure of aiokafka's."""
    if kafka.security_protocol != "PLAINTEXT":
        hosts = collect_hosts(kafka.brokers, randomize=False)
        for problem in await asyncio.gather(*(_security_problem(kafka, host, port) for host, port, _ in hosts)):
            if problem:
                return KafkaOutage(problem)
    return KafkaOutage(f"Cannot use Kafka: {str(error) or 'no answer'}. Check that kafka.brokers is up.")


async def _security_problem(kafka: Kafka, host: str, port: int) -> str | None:
    """What is wrong with TLS or the login at this broker, if either is."""
    broker = f"Kafka at {host}:{port}"
    try:
        options = aiokafka_security(kafka)
        connection = await create_conn(host, port, client_id="pundit", request_timeout_ms=PROBE_MS, **options)
    except (NoToken, PunditError) as error:
        return str(error.args[0])
    except ssl.SSLCertVerificationError as error:
        return f"Cannot trust the certificate of {broker}: {error.verify_message.rstrip('.')}. {_advice(error)}"
    except ConnectionRefusedError, TimeoutError:
        return None
    except (OSError, KafkaConnectionError) as error:
        cause = error.__cause__ or error  # TLS 1.3 refuses a client's certificate only at the first request
        return (
            f"The {kafka.security_protocol} connection to {broker} failed: {str(cause) or 'it hung up'}. "
            "Check that it is up, and kafka.security_protocol and the kafka.ssl_* settings."
        )
    except (KafkaError, ValueError) as error:
        return f"The {kafka.sasl_mechanism} login to {broker} failed: {error}. See docs/kafka.md."
    connection.close()
    return None


def _advice(error: ssl.SSLCertVerificationError) -> str:
    if error.verify_code in STRICT_CHECKS:
        return "Python 3.13 and later insist on this. Reissue that certificate (see docs/kafka.md)."
    return "Check kafka.ssl_ca_file, and that the certificate names this host."
