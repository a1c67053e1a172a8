"""Reading the dead-letter topic, and sending its records again after a fix."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import Any, NamedTuple

from confluent_kafka import Message

from stream_app import kafka
from stream_app.ingest import dead_letters as header
from stream_app.ingest.decoding import RESENT, Copy, Decoding, Origin
from stream_app.settings import Settings
from stream_app.store.connection import Connection
from stream_app.store.writer import Writer

LETTERS_A_STEP = 1000


class Letter(NamedTuple):
    origin: Origin
    reason: str
    error: str
    record: Copy | None  # None where only a pointer was kept


class Resending(NamedTuple):
    resent: int
    still_bad: int
    expired: int  # pointers to records that Kafka no longer holds


def pending_letters(settings: Settings) -> Iterator[Letter]:
    """This service's dead letters that were not sent again, each once though a replay wrote it twice."""
    seen, topic = Writer(Connection(settings)).resent(), settings.kafka.dead_letter_topic
    kafka.Sender(settings.kafka).reach()
    with closing(_consumer(settings)) as consumer:
        for message in kafka.read_ranges(consumer, topic, kafka.offset_ranges(consumer, topic)):
            letter = _letter(message)
            if letter and letter.origin.topic in settings.kafka.input_topics and str(letter.origin) not in seen:
                seen.add(str(letter.origin))
                yield letter


def resend(settings: Settings) -> Resending:
    """Send again, with their original time, the letters that today's settings accept."""
    decoding, sender, writer = Decoding(settings), kafka.Sender(settings.kafka), Writer(Connection(settings))
    topic = settings.kafka.commands_topic or settings.kafka.ratings_topic
    letters, resent, still_bad, expired = _with_contents(settings), 0, 0, 0
    while step := list(islice(letters, LETTERS_A_STEP)):
        found = [(origin, record) for origin, record in step if record]
        fixed = [(origin, record) for origin, record in found if not decoding.decode_as(origin, record, topic).rejects]
        for origin, record in fixed:
            headers = [*record.headers, (RESENT, str(origin))]
            sender.send(topic, record.key, record.value, headers=headers, timestamp=max(origin.timestamp, 0))
        sender.flush()
        if fixed:
            writer.note_resent([str(origin) for origin, _ in fixed])
        resent, still_bad, expired = (
            resent + len(fixed),
            still_bad + len(found) - len(fixed),
            expired + len(step) - len(found),
        )
    return Resending(resent, still_bad, expired)


def _with_contents(settings: Settings) -> Iterator[tuple[Origin, Copy | None]]:
    """Pending letters, with those that are pointers followed to their records."""
    pointers: dict[tuple[str, int], dict[int, Origin]] = defaultdict(dict)
    for origin, _, _, record in pending_letters(settings):
        if record:
            yield origin, record
        else:
            pointers[origin.topic, origin.partition][origin.offset] = origin
    for (topic, partition), wanted in pointers.items():
        with closing(_consumer(settings)) as consumer:
            for message in kafka.read_ranges(consumer, topic, {partition: (min(wanted), max(wanted) + 1)}):
                record = _copy(message)
                if record.offset in wanted and max(message.timestamp()[1], 0) == max(
                    wanted[record.offset].timestamp, 0
                ):
                    yield wanted.pop(record.offset), record
        yield from ((origin, None) for origin in wanted.values())


def _consumer(settings: Settings) -> Any:
    options = {"enable_partition_eof": True, "auto_offset_reset": "earliest", "fetch_wait_max_ms": 50}
    return kafka.open_consumer(settings.kafka, settings.group_id, **options)


def _copy(message: Message) -> Copy:
    headers: Any = message.headers() or []
    theirs = [(name, value) for name, value in headers if not name.startswith("pundit-")]
    return Copy(message.offset() or 0, None, message.key(), message.value(), theirs)


def _letter(message: Message) -> Letter | None:
    headers: Any = message.headers() or []
    ours = {name: (value or b"").decode(errors="replace") for name, value in headers}
    try:
        origin = Origin(
            ours[header.TOPIC], *(int(ours[n]) for n in (header.PARTITION, header.OFFSET, header.TIMESTAMP))
        )
        return Letter(
            origin, ours[header.REASON], ours[header.ERROR], None if header.POINTER in ours else _copy(message)
        )
    except (KeyError, ValueError):  # another program's record
        return None
