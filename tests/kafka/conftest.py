import pytest
from confluent_kafka.admin import AdminClient


@pytest.fixture
def admin(brokers):
    return AdminClient({"bootstrap.servers": brokers})
