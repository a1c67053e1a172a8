"""A broker whose files were changed under it."""

import os
import re
import signal
import time
from contextlib import ExitStack

import pytest
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import AdminClient

from deploy.kafka.launcher import ApacheKafka
from stream_app.ingest.history import SILENCE_SECONDS
from stream_app.kafka.record_batch import split_batches
from tests.harness.batches import batch, produce, record
from tests.harness.service import Service


def rating(item):
    return {"item": item, "rating": 5}


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with ApacheKafka(tmp_path_factory.mktemp("damaged kafka")) as broker:
        yield broker


@pytest.fixture
def make(broker, tmp_path, redis_url):
    with ExitStack() as stack:
        yield lambda: stack.enter_context(Service(tmp_path, broker.brokers, redis_url))


def segment(broker, service):
    return broker.folder / "data" / f"{service.settings.kafka.ratings_topic}-0" / f"{0:020}.log"


def test_a_damaged_batch_is_named_and_only_it_is_skipped(broker, make):
    service = make()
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


def test_a_log_cut_short_is_noticed_and_all_that_is_new_is_read(broker, make):
    """The broker comes back with less of the log and a new leader epoch, as an out-of-date replica would."""
    running, stopped, short, wiped = services = [make().send(*[rating("kept")] * 10).start() for _ in range(4)]
    refills = {running: 30, stopped: 30, short: 3, wiped: 30}
    sizes = [segment(broker, service).stat().st_size for service in services]
    for service in services:
        service.send(*[rating("lost")] * 10).settle()
    for service in (stopped, short, wiped):
        service.stop()
    wiped.wipe()
    running.workers[0].process.send_signal(signal.SIGSTOP)
    broker.child.kill()
    for service, size in zip(services, sizes, strict=True):
        os.truncate(segment(broker, service), size)
    broker.start()
    for service in services:
        service.producer = Producer(service.client)
        for _ in range(refills[service]):
            service.send(rating("new"))
        running.workers[0].process.send_signal(signal.SIGCONT)

    assert running.workers[0].process.wait(60) == 1
    for said in (running.workers[0].log.read_text(), stopped.refusal(), short.refusal(), wiped.refusal()):
        assert re.search("was cut short.*read up to offset 20.*held from offset 10", said)
    for service in services:
        totals = {item: sum(counts) for item, counts in service.start("--accept-loss").counts().items()}
        assert totals == {"kept": 10, "new": refills[service]} | ({} if service is wiped else {"lost": 10})
        service.stop()
    assert stopped.start().counts()["new"] == [0, 0, 0, 0, 30]


def test_a_worker_that_keeps_its_place_in_the_group_notices_another_record_behind_it(broker, make):
    """No rebalance, no short log and no new epoch give it away."""
    service = make().send(rating("first")).start().send(rating("read")).settle()
    with segment(broker, service).open("r+b") as file:
        _, last = split_batches(file.read())
        data = batch(record(0, rating("else")), 1, base=1)
        assert len(data) == 12 + last.header.length
        file.seek(-len(data), os.SEEK_END)
        file.write(data)
    time.sleep(SILENCE_SECONDS)
    service.send(rating("next"))
    assert service.workers[0].process.wait(60) == 1
    assert "was cut short" in service.workers[0].log.read_text()
    assert service.counts().keys() == {"first", "read"}
    assert service.start("--accept-loss").counts() == {
        item: [0, 0, 0, 0, 1] for item in ("first", "read", "else", "next")
    }


def test_records_deleted_up_to_the_middle_of_the_last_batch_stall_nothing_under_a_new_leader(broker, make):
    service = make().start()
    produce(service, batch(record(0, rating("deleted")) + record(1, rating("kept")), 2))
    service.settle().stop()
    admin = AdminClient(service.client)
    for deleted in admin.delete_records([TopicPartition(service.settings.kafka.ratings_topic, 0, 1)]).values():
        deleted.result(30)
    broker.child.stop()
    broker.start()
    service.producer = Producer(service.client)
    service.send(rating("new")).launch()
    assert service.settle(30).counts().keys() == {"deleted", "kept", "new"}
