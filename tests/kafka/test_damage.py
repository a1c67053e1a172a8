"""A broker whose files were changed under it."""

import pytest

from deploy.kafka.launcher import ApacheKafka
from tests.harness.service import Service


def rating(item):
    return {"item": item, "rating": 5}


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with ApacheKafka(tmp_path_factory.mktemp("damaged kafka")) as broker:
        yield broker


@pytest.fixture
def service(broker, tmp_path, own_redis):
    with Service(tmp_path, broker.brokers, own_redis.url) as service:
        yield service


def segment(broker, service):
    return broker.folder / "data" / f"{service.settings.kafka.ratings_topic}-0" / f"{0:020}.log"


def test_a_damaged_batch_is_named_and_only_it_is_skipped(broker, service):
    for item in ("before", "damaged", "after"):
        service.send(rating(item))
    with segment(broker, service).open("r+b") as file:
        file.seek(file.read().index(b"damaged"))
        file.write(b"D")
    place = f"{service.settings.kafka.ratings_topic}:0:1"
    stopped = service.pundit("worker")
    assert (stopped.returncode, f"--skip-batch {place}" in stopped.stderr) == (1, True)
    checked = service.pundit("check")
    assert (checked.returncode, place in checked.stderr, "rate 2" in checked.stdout) == (0, True, True)
    assert service.start("--skip-batch", place).counts().keys() == {"before", "after"}
