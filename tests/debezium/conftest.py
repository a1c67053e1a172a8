import pytest

from tests.debezium.servers import Connect, postgres_server


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    with postgres_server(tmp_path_factory.mktemp("postgres") / "PostgreSQL server.log") as server:
        yield server


@pytest.fixture(scope="session")
def connect(tmp_path_factory, apache_kafka):
    with Connect(tmp_path_factory.mktemp("connect"), apache_kafka.brokers) as worker:
        yield worker


@pytest.fixture(scope="session")
def brokers(apache_kafka):
    """Apache Kafka even without --kafka, as that is where the connector writes."""
    return apache_kafka.brokers
