"""Keeps records flowing to a service for as long as the faults last."""

import threading

from confluent_kafka import Producer

STEPS_A_SECOND = 20
SLOWING_STEPS = 600  # a step never sends more than this part of what is left above the reserve
RESERVE = 5000  # records that go one a step. A recovery shows only while new ones come, however long the faults take.


class Traffic(threading.Thread):
    """Sends the records evenly over the given time, slows to a trickle towards the end, and then sends the rest."""

    def __init__(self, service, records, seconds):
        super().__init__(daemon=True)
        self.failures = []
        self._kafka = service.settings.kafka
        self._catalog_topic = service.settings.catalog.topic
        self._records = records
        self._full_step = int(len(records) / seconds / STEPS_A_SECOND)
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
        sent = 0
        while left := len(self._records) - sent:
            if self._faults_over.wait(1 / STEPS_A_SECOND):
                step = left
            else:
                step = max(min(self._full_step, (left - RESERVE) // SLOWING_STEPS), 1)
            for record in self._records[sent : sent + step]:
                topic = self._kafka.commands_topic if record.is_command else self._kafka.ratings_topic
                self._producer.produce(self._catalog_topic if record.is_product else topic, record.value, record.key)
            sent += step
        self._producer.flush()

    def finish(self):
        self._faults_over.set()
        self.join()
