"""TLS, SASL and ACLs on real servers, with exactly the rights that the docs list."""

import re
import shutil
import subprocess
import urllib.request
from pathlib import Path

import pytest
import redis
import trustme
import uvloop
from aiokafka import AIOKafkaConsumer
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    AdminClient,
    ResourcePatternType,
    ResourceType,
)

from deploy.kafka.launcher import ApacheKafka
from stream_app.embedded.processes import free_port
from stream_app.embedded.redis_server import RedisServer
from stream_app.errors import PunditError
from stream_app.kafka.connection import aiokafka_options
from stream_app.kafka.diagnosis import bootstrap
from stream_app.kafka.topics import ensure_topics
from stream_app.settings import Kafka
from tests.harness.logins import key_and_certificate
from tests.harness.service import Service

SECRET = "correct-horse-battery"
OPERATIONS = "".join((Path(__file__).parents[2] / "docs" / page).read_text() for page in ("kafka.md", "redis.md"))


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(folder / "stranger.pem")
    issued = authority.issue_cert("127.0.0.1", common_name="app")
    (folder / "plain.pem").write_bytes(key_and_certificate(issued))
    (folder / "locked.pem").write_bytes(key_and_certificate(issued, SECRET))
    (folder / "outsider.pem").write_bytes(key_and_certificate(trustme.CA().issue_cert("127.0.0.1")))
    return folder


@pytest.fixture(scope="module")
def secured(tmp_path_factory, certificates):
    plain = f'org.apache.kafka.common.security.plain.PlainLoginModule required user_app="{SECRET}";'
    scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
    modules = {"plain": plain, "scram-sha-256": scram, "scram-sha-512": scram}
    properties = {
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",  # the plain listener, for the tests' own clients
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        **{
            f"listener.name.{name}.{m}.sasl.jaas.config": text
            for name in ("sasl_ssl", "sasl_plaintext")
            for m, text in modules.items()
        },
        "listener.name.ssl.ssl.client.auth": "required",
        "ssl.principal.mapping.rules": "RULE:.*CN=([^,]*).*/$1/",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": certificates / "plain.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificates / "ca.pem",
    }
    users = [word for bits in (256, 512) for word in ("--add-scram", f"SCRAM-SHA-{bits}=[name=app,password={SECRET}]")]
    with ApacheKafka(
        tmp_path_factory.mktemp("kafka"), ["SSL", "SASL_SSL", "SASL_PLAINTEXT"], properties, users
    ) as broker:
        yield broker


@pytest.fixture
def connect(secured, certificates, redis_url, tmp_path):
    """Makes a service that reaches Kafka as the user `app`."""

    def connect(protocol, *, group_right=True, **overrides):
        kafka = {
            "brokers": f"127.0.0.1:{secured.ports[protocol]}",
            "security_protocol": protocol,
            "create_topics": False,
        }
        if "SASL" in protocol:
            kafka |= {"sasl_username": "app", "sasl_password": SECRET}
        if "SSL" in protocol:
            kafka |= {"ssl_ca_file": str(certificates / "ca.pem")}
        if protocol == "SSL":
            locked = str(certificates / "locked.pem")
            kafka |= {"ssl_cert_file": locked, "ssl_key_file": locked, "ssl_key_password": SECRET}
        service = Service(tmp_path, secured.brokers, redis_url, kafka=kafka | overrides)
        topics = service.settings.kafka
        ensure_topics(Kafka(secured.brokers, partitions=1), topics.output_topics)
        rights = [(ResourceType.TOPIC, topics.ratings_topic, AclOperation.READ)]
        rights += [(ResourceType.TOPIC, topic, AclOperation.WRITE) for topic in topics.output_topics]
        rights += [(ResourceType.GROUP, service.settings.group_id, AclOperation.READ)] * group_right
        bindings = [
            AclBinding(kind, name, ResourcePatternType.LITERAL, "User:app", "*", right, AclPermissionType.ALLOW)
            for kind, name, right in rights
        ]
        admin = AdminClient(service.client)
        for created in admin.create_acls(bindings).values():
            created.result(30)
        return service

    return connect


def assert_works_and_keeps_the_secret(service):
    service.start().send({"item": "A", "rating": 5, "user": "u"}, "{").settle()
    assert (service.followed(), len(service.dead_letters())) == (([], {"A"}), 1)
    shown = [
        service.pundit(*command) for command in (["status"], ["status", "--json"], ["needs"], ["item", "A"], ["top"])
    ]
    assert [result.returncode for result in shown] == [0] * 5
    pages = [urllib.request.urlopen(service.url + path).read().decode() for path in ("/metrics", "/api/boards")]
    assert service.stop() == [0]
    log = service.workers[-1].log.read_text()
    assert '"level": "error"' not in log
    assert SECRET not in "".join([*pages, *(result.stdout + result.stderr for result in shown), log])


@pytest.mark.parametrize(
    ("protocol", "mechanism"),
    [
        ("SSL", "PLAIN"),
        ("SASL_PLAINTEXT", "PLAIN"),
        ("SASL_SSL", "PLAIN"),
        ("SASL_SSL", "SCRAM-SHA-256"),
        ("SASL_SSL", "SCRAM-SHA-512"),
    ],
)
def test_kafka_logins(connect, protocol, mechanism):
    with connect(protocol, sasl_mechanism=mechanism) as service:
        assert_works_and_keeps_the_secret(service)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [("password", "uthentication"), ("authority", "certificate"), ("file", "ssl.ca.location"), ("right", "ACL")],
)
def test_kafka_refusals(connect, certificates, mistake, message):
    overrides = {
        "password": {"sasl_password": SECRET + "x"},
        "authority": {"ssl_ca_file": str(certificates / "stranger.pem")},
        "file": {"ssl_ca_file": str(certificates / "absent.pem")},
        "right": {"group_right": False},
    }
    with connect("SASL_SSL", **overrides[mistake]) as service:
        result = service.pundit("worker")
    assert result.returncode == (2 if mistake == "file" else 1)
    assert message in result.stderr
    assert not re.search(f"{SECRET}|Traceback", result.stderr)


def test_authorities_in_a_folder_which_only_librdkafka_reads(connect, certificates, tmp_path):
    (tmp_path / "authorities").mkdir()
    shutil.copy(certificates / "ca.pem", tmp_path / "authorities")
    subprocess.check_call(["openssl", "rehash", tmp_path / "authorities"])
    with connect("SASL_SSL", ssl_ca_file=str(tmp_path / "authorities")) as service:
        result = service.pundit("worker")
    assert (result.returncode, "Traceback" in result.stderr) == (2, False)
    assert "Cannot use kafka.ssl_ca_file" in result.stderr


@pytest.mark.parametrize(
    ("protocol", "mistake", "message"),
    [
        ("SASL_SSL", {"sasl_password": "wrong"}, "PLAIN login .* failed.*Invalid username or password"),
        ("SASL_SSL", {"sasl_password": "wrong", "sasl_mechanism": "SCRAM-SHA-256"}, "SCRAM-SHA-256 login .* failed"),
        ("SASL_SSL", {"ssl_ca_file": "stranger.pem"}, "Cannot trust the certificate .* Check kafka.ssl_ca_file"),
        ("SASL_PLAINTEXT", {"security_protocol": "SASL_SSL"}, r"SASL_SSL connection .* kafka\.security_protocol"),
        ("SSL", {"ssl_cert_file": "outsider.pem", "ssl_key_file": None}, r"SSL connection .* kafka\.ssl_"),
        ("SSL", {"ssl_cert_file": None, "ssl_key_file": None}, r"SSL connection .* kafka\.ssl_"),
        ("SSL", {"ssl_key_password": None}, "Cannot use kafka.ssl_cert_file"),
    ],
)
def test_aiokafka_names_what_stops_its_bootstrap(connect, certificates, monkeypatch, protocol, mistake, message):
    """In a worker librdkafka meets these first, unless the broker changes between the two."""

    async def start(kafka):
        consumer = AIOKafkaConsumer(**aiokafka_options(kafka))
        try:
            await consumer.start()
        finally:
            await consumer.stop()

    monkeypatch.chdir(certificates)
    with connect(protocol, **mistake) as service, pytest.raises(PunditError, match=message):
        uvloop.run(bootstrap(start(service.settings.kafka), service.settings.kafka))


def test_redis_over_tls_as_an_acl_user(make_service, certificates, tmp_path):
    port, pem, authority = free_port(), str(certificates / "plain.pem"), str(certificates / "ca.pem")
    tls = ["--tls-port", str(port), "--tls-cert-file", pem, "--tls-key-file", pem, "--tls-ca-cert-file", authority]
    url = f"rediss://app:{SECRET}@127.0.0.1:{port}/0?ssl_ca_certs={authority}&ssl_certfile={pem}"
    with RedisServer(tmp_path, *tls) as server, redis.Redis.from_url(server.url) as admin:
        service = make_service(redis={"url": url})
        rules = re.search(r"ACL SETUSER pundit on >PASSWORD (.*)", OPERATIONS)[1].replace(
            "{pundit", "{" + service.settings.namespace
        )
        admin.execute_command("ACL", "SETUSER", "app", "on", f">{SECRET}", *rules.split())
        assert_works_and_keeps_the_secret(service)
        assert [service.pundit(*command).returncode for command in (["audit"], ["export", "backup"])] == [0, 0]

        admin.execute_command("ACL", "SETUSER", "app", "-xadd")
        mistakes = {
            url: "does not let this user run XADD",
            url.replace(SECRET, SECRET + "x"): "refused the login",
            url.replace("ca.pem", "stranger.pem"): "certificate verify failed",
        }
        for mistaken, message in mistakes.items():
            result = service.configure(redis={"url": mistaken}).pundit("worker")
            assert (result.returncode, message in result.stderr, SECRET in result.stderr) == (1, True, False), (
                result.stderr
            )
