"""Real servers for the tests. `--kafka` runs the same tests on Apache Kafka in place of the embedded broker."""

import gc
import os
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from deploy.kafka.launcher import ApacheKafka
from stream_app.embedded.broker import embedded_broker
from stream_app.embedded.redis_server import RedisServer
from tests.harness.service import Service

# Without cached bytecode, each of some two hundred child processes would compile the package anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # as in the commands; NumPy is not yet imported


def pytest_addoption(parser):
    parser.addoption("--kafka", action="store_true", help="use Apache Kafka in place of the embedded broker")


def pytest_collection_finish():
    """The collector need not search the libraries and the tests again and again."""
    gc.freeze()
    gc.set_threshold(50_000)  # as in the commands


@pytest.fixture(autouse=True)
def _no_settings_from_outside(monkeypatch):
    for variable in [variable for variable in os.environ if variable.startswith("PUNDIT_")]:
        monkeypatch.delenv(variable)


@pytest.fixture(scope="session")
def shared():
    """The folder of real data sets and their right results, which lies beside the checkout."""
    return Path(os.environ.get("SHARED", Path(__file__).parents[2] / "shared")).resolve(strict=True)


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server.url


@pytest.fixture
def own_redis(tmp_path):
    """A server for one test to wipe, stop or reconfigure."""
    with RedisServer(tmp_path) as server:
        yield server


@pytest.fixture(scope="session")
def apache_kafka(tmp_path_factory):
    with ApacheKafka(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker


@pytest.fixture(scope="session")
def brokers(request):
    if request.config.getoption("--kafka"):
        yield request.getfixturevalue("apache_kafka").brokers
    else:
        with embedded_broker() as address:
            yield address


@pytest.fixture
def make_service(request, tmp_path, brokers, redis_url):
    """Makes a `Service` from tables of settings, such as `ranking={"k": 1}`. No worker runs until `start`."""
    with ExitStack() as stack:

        def make(**tables):
            embedded = not request.config.getoption("--kafka")
            return stack.enter_context(Service(tmp_path, brokers, redis_url, embedded=embedded, **tables))

        yield make


@pytest.fixture
def service(make_service):
    """A service with default settings and one running worker."""
    return make_service().start()
