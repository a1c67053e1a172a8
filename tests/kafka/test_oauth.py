"""Logins by token, on a broker that checks each token's signature and ends a connection when its token expires."""

import asyncio
import json
import re
import time

import pytest
import trustme
from aiokafka.conn import create_conn
from aiokafka.errors import KafkaConnectionError
from aiokafka.protocol.metadata import MetadataRequest

from deploy.kafka.launcher import ApacheKafka
from stream_app.errors import Outage
from stream_app.kafka.connection import aiokafka_security
from stream_app.kafka.diagnosis import explain
from stream_app.kafka.log_client import LogClient
from stream_app.kafka.sending import Sender
from tests.harness.issuer import SECRET, Issuer, public_keys
from tests.harness.logins import made_up_aws_credentials, serving
from tests.harness.service import Service

AUTHORITY = trustme.CA()
CERTIFICATE = AUTHORITY.issue_cert("127.0.0.1")


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kafka")
    AUTHORITY.cert_pem.write_to_path(folder / "ca.pem")
    keys = folder / "keys.json"
    keys.write_text(public_keys())
    package = "org.apache.kafka.common.security.oauthbearer"
    listener = "listener.name.sasl_ssl.oauthbearer"
    properties = serving(CERTIFICATE, folder) | {
        "sasl.enabled.mechanisms": "OAUTHBEARER",
        f"{listener}.sasl.jaas.config": f"{package}.OAuthBearerLoginModule required;",
        f"{listener}.sasl.server.callback.handler.class": f"{package}.OAuthBearerValidatorCallbackHandler",
        "sasl.oauthbearer.jwt.validator.class": f"{package}.BrokerJwtValidator",
        "sasl.oauthbearer.jwks.endpoint.url": keys.as_uri(),
        "sasl.oauthbearer.expected.audience": "kafka",
        "sasl.oauthbearer.expected.issuer": "tests",
        "sasl.oauthbearer.clock.skew.seconds": 0,
        "connections.max.reauth.ms": 3_600_000,  # or until the token expires, if that is sooner
    }
    allowed = f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={keys.as_uri()}"
    with ApacheKafka(folder, ["SASL_SSL"], properties, java_options=[allowed]) as broker:
        yield broker


@pytest.fixture
def issuer():
    with Issuer(CERTIFICATE) as issuer:
        yield issuer


@pytest.fixture
def service(broker, issuer, redis_url, tmp_path):
    authority = str(broker.folder / "ca.pem")
    kafka = {
        "brokers": f"127.0.0.1:{broker.ports['SASL_SSL']}",
        "security_protocol": "SASL_SSL",
        "sasl_mechanism": "OAUTHBEARER",
        "ssl_ca_file": authority,
        "oauth": issuer.settings(ca_file=authority, extensions="logicalCluster=lkc-1"),
    }
    with Service(tmp_path, broker.brokers, redis_url, kafka=kafka, ranking={"min_ratings": 1}) as service:
        yield service


def shows_a_secret(text, issuer):
    return any(secret in text for secret in [SECRET, *issuer.tokens])


async def test_the_broker_ends_a_connection_whose_token_expired_and_a_reader_goes_on(broker, issuer, service):
    """Were the first not so, the test below would pass with no renewal at all."""
    issuer.lifetime = 3
    kafka = service.settings.kafka
    connection = await create_conn("127.0.0.1", broker.ports["SASL_SSL"], **aiokafka_security(kafka))
    assert (await connection.send(MetadataRequest([]))).brokers
    service.send({"item": "A", "rating": 5})
    reader = LogClient(kafka)
    try:
        before = await reader.fetch(kafka.ratings_topic, 0, 0, 1000)
        await asyncio.sleep(5)
        with pytest.raises(KafkaConnectionError):
            await connection.send(MetadataRequest([]))
        assert await reader.fetch(kafka.ratings_topic, 0, 0, 1000) == before
    finally:
        await reader.close()


def test_a_worker_outlives_its_tokens_and_waits_out_a_failing_issuer(service, issuer):
    issuer.lifetime = 6
    service.start()
    log = service.workers[0].log
    three_lifetimes = time.time() + 3 * issuer.lifetime
    sent = 0
    while time.time() < three_lifetimes:
        service.send({"item": "A", "rating": 4}, "{").settle()
        sent += 1
    assert not [line for line in log.read_text().splitlines() if "Waiting" in line or "outbox" in line]

    def problem_is(cause):
        return any(cause in (worker.problem or "") for worker in service.reader.status().workers)

    issuer.stop()
    service.wait_until(lambda: time.time() > issuer.last_expiry + 1)
    service.send({"item": "B", "rating": 5}, "{")
    service.wait_until(lambda: problem_is(f"The token issuer at {issuer.url} cannot be reached"))
    issuer.answer = 400, json.dumps({"error": "unauthorized_client"})
    issuer.start()
    service.wait_until(lambda: problem_is("refused a token: HTTP 400, unauthorized_client"))
    issuer.audience = "another service"
    issuer.answer = None
    service.wait_until(lambda: problem_is("invalid_token"))
    assert "B" not in service.counts()

    issuer.audience = "kafka"
    service.settle()
    assert service.counts() == {"A": [0, 0, 0, sent, 0], "B": [0, 0, 0, 0, 1]}
    assert service.followed()[0] == ["B", "A"]
    rejected = {dict(letter.headers())["pundit-offset"] for letter in service.dead_letters()}  # each at least once
    assert len(rejected) == sent + 1
    assert service.stop() == [0]
    assert "Traceback" not in log.read_text()
    assert not shows_a_secret(log.read_text(), issuer)


def test_every_command_logs_in_and_names_an_issuer_that_refuses(service, issuer):
    (service.folder / "ratings.csv").write_text("item,rating\nA,5\nB,4\n")
    commands = [["send", "ratings.csv"], ["hide", "B"], ["check"], ["dead-letters"], ["dead-letters", "--resend"]]
    commands += [["tail", "--from-start", "--no-follow"]]
    service.start()
    for command in [*commands, ["status"]]:
        result = service.pundit(*command)
        assert result.returncode == 0, result.stderr
        assert not shows_a_secret(result.stdout + result.stderr, issuer)
    assert service.settle().followed()[0] == ["A"]

    service.configure(kafka={"oauth": {"client_secret": SECRET + "x"}})
    for command in [*commands, ["worker"]]:
        result = service.pundit(*command)
        assert result.returncode == 1
        error = result.stderr.splitlines()[-1]  # `send` first says how it reads the file
        assert error.startswith(f"Error: The token issuer at {issuer.url} refused a token: HTTP 401")
        assert not shows_a_secret(result.stderr, issuer)


async def test_both_clients_take_an_msk_token_to_the_broker(service, monkeypatch):
    """Only MSK can check such a token. This broker shows, by its refusal, that one arrived by OAUTHBEARER."""
    made_up_aws_credentials(monkeypatch)
    login = {"sasl_mechanism": "AWS_MSK_IAM", "aws_region": "eu-west-1"}
    no_issuer = dict.fromkeys(service.settings.kafka.oauth.__struct_fields__)
    kafka = service.configure(kafka=login | {"oauth": no_issuer}).settings.kafka
    with pytest.raises(Outage, match="invalid_token"):
        Sender(kafka).reach()
    assert re.search("AWS_MSK_IAM login .* failed.*invalid_token", str(await explain(TimeoutError(), kafka)))
