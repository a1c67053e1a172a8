"""Keeps records flowing to a service for as long as the faults last."""

import threading
import time

from confluent_kafka import Producer

STEPS_A_SECOND = 20
SLOWING_STEPS = 600  # a step never sends more than this part of what is left above the reserve
LEAST_RESERVE = 5000  # records that go one a step, as a recovery shows only while new ones come


class Traffic(threading.Thread):
    """Sends the records evenly over the given time, slows to a trickle towards the end, and then sends the rest."""

    def __init__(self, service, records, seconds):
        super().__init__(daemon=True)
        self.failures = []
        self._kafka = service.settings.kafka
        self._catalog_topic = service.settings.catalog.topic
        self._records = records
        self._due_by_step = list(_schedule(len(records), seconds))
        self._faults_over = threading.Event()
        options = {
            "enable.idempotence": True,
            "sticky.partitioning.linger.ms": 0,
            "queue.buffering.max.messages": 0,
            "topic.metadata.refresh.interval.ms": 1000,
            "delivery.report.only.error": True,
            "on_delivery": lambda error, _: self.failures.append(error),
        }
        self._producer = Producer(service.client | options)

    def run(self):
        began = time.monotonic()
        sent = 0
        while sent < len(self._records):
            is_over = self._faults_over.wait(1 / STEPS_A_SECOND)
            step = int((time.monotonic() - began) * STEPS_A_SECOND)
            due = len(self._records) if is_over or step >= len(self._due_by_step) else self._due_by_step[step]
            for record in self._records[sent:due]:
                topic = self._kafka.commands_topic if record.is_command else self._kafka.ratings_topic
                self._producer.produce(self._catalog_topic if record.is_product else topic, record.value, record.key)
            # Without this, librdkafka spins while records queue behind a slow reply. That starves this process's proxy.
            self._producer.flush()
            sent = due

    def finish(self):
        self._faults_over.set()
        self.join()


def _schedule(records, seconds):
    """How many records are due by each step."""
    full_step = int(records / seconds / STEPS_A_SECOND)
    reserve = max(LEAST_RESERVE, records // 25)  # a larger run takes longer
    due = 0
    while due < records:
        yield due
        due += max(min(full_step, (records - due - reserve) // SLOWING_STEPS), 1)
