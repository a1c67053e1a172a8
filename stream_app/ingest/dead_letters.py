"""Records that cannot be counted, on their way to the dead-letter topic."""

from collections.abc import Sequence

from stream_app import limits
from stream_app.ingest.decoding import Reject
from stream_app.ingest.fetched import Partition
from stream_app.ingest.reject_log import RejectLog
from stream_app.inputs.formats import Record
from stream_app.kafka.records import Unreadable
from stream_app.kafka.sending import Sender, TooLarge
from stream_app.settings import Kafka

ERROR, TOPIC, PARTITION, OFFSET = "pundit-error", "pundit-topic", "pundit-partition", "pundit-offset"
REASON, TIMESTAMP, POINTER = "pundit-reason", "pundit-timestamp", "pundit-pointer"
HEADER_OVERHEAD = 64  # about what Python spends on a header, however short


def size_of(record: Record) -> int:
    headers = sum(HEADER_OVERHEAD + len(name) + len(value or b"") for name, value in record.headers)
    return len(record.key or b"") + len(record.value or b"") + headers


class DeadLetters:
    def __init__(self, kafka: Kafka) -> None:
        self.kafka, self._sender = kafka, Sender(kafka)
        self.log = RejectLog()

    def write(self, partition: Partition, rejects: Sequence[Reject]) -> None:
        """Returns once the broker has them all. A record that the topic finds too large leaves a pointer."""
        try:
            self._write(partition, rejects, limits.RECORD_BYTES if self.kafka.dead_letter_contents else -1)
        except TooLarge:
            if len(rejects) == 1:
                self._write(partition, rejects, -1)
            else:  # the topic's limit is below ours; halving finds the records, and the batches, that are past it
                self.write(partition, rejects[: len(rejects) // 2])
                self.write(partition, rejects[len(rejects) // 2 :])

    def _write(self, partition: Partition, rejects: Sequence[Reject], most_bytes: int) -> None:
        for reject in rejects:
            record = reject.record
            ours = {
                ERROR: reject.message,
                REASON: reject.reason,
                TOPIC: partition.topic,
                PARTITION: partition.partition,
            }
            ours |= {OFFSET: record.offset, TIMESTAMP: record.timestamp or 0}
            headers = [(name, str(value).encode()) for name, value in ours.items()]
            theirs = [(name, value) for name, value in record.headers if name not in ours]
            if size_of(record) <= most_bytes and not isinstance(record, Unreadable):
                self._sender.send(self.kafka.dead_letter_topic, record.key, record.value, headers=theirs + headers)
            else:
                self._sender.send(self.kafka.dead_letter_topic, None, None, headers=[*headers, (POINTER, b"1")])
        self._sender.flush()
        self.log.add(partition, rejects)
