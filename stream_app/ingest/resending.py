"""Reading the dead-letter topic, and sending its records again after a fix."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import Any, NamedTuple

import msgspec
from confluent_kafka import Message

from stream_app.ingest import dead_letters as header
from stream_app.ingest.decoding import RESENT, Copy, Decoding, Origin
from stream_app.inputs.changes import UNTIMED
from stream_app.kafka.reading import offset_ranges, open_consumer, read_ranges
from stream_app.kafka.sending import Sender
from stream_app.settings import Settings
from stream_app.store.connection import Connection
from stream_app.store.reader import Reader
from stream_app.store.writer import Writer

LETTERS_A_STEP = 1000


class Letter(NamedTuple):
    origin: Origin
    reason: str
    error: str
    record: Copy | None  # None where only a pointer was kept
    unread: bool = False  # its offset has not moved, so workers will come to it again by themselves


class Resending(msgspec.Struct):
    resent: int = 0
    still_bad: int = 0
    expired: int = 0  # pointers to records that Kafka no longer holds
    untimed: int = 0  # rows that only the log orders, which sent late would undo their later changes


def pending_letters(settings: Settings) -> Iterator[Letter]:
    """This service's dead letters that have not counted since, each once though a replay wrote it twice."""
    reader, topic = Reader(settings), settings.kafka.dead_letter_topic
    writer = Writer(reader.redis)
    seen, provisional, offsets = writer.resent(), writer.provisional(), reader.offsets()
    Sender(settings.kafka).reach()
    with closing(_consumer(settings)) as consumer:
        for letter in map(_letter, read_ranges(consumer, topic, offset_ranges(consumer, topic))):
            if letter and (origin := letter.origin).topic in settings.kafka.input_topics and str(origin) not in seen:
                seen.add(str(origin))
                partition = f"{origin.topic}:{origin.partition}"
                if f"{partition}:{origin.offset}" not in provisional:
                    yield letter
                elif offsets.get(partition, 0) <= origin.offset:
                    yield letter._replace(unread=True)


def resend(settings: Settings) -> Resending:
    """Send again, with their original time, the letters that today's settings accept."""
    decoding, sender, writer = Decoding(settings), Sender(settings.kafka), Writer(Connection(settings))
    topic = settings.kafka.commands_topic or settings.kafka.ratings_topic
    letters, result = _with_contents(settings), Resending()
    while step := list(islice(letters, LETTERS_A_STEP)):
        sent = []
        for origin, record in step:
            if not record:
                result.expired += 1
            elif (decoded := decoding.decode_as(origin, record, topic)).rejects:
                result.still_bad += 1
            elif any(change.ts == UNTIMED for change in decoded.changes):
                result.untimed += 1
            else:
                headers = [*record.headers, (RESENT, str(origin))]
                sender.send(topic, record.key, record.value, headers=headers, timestamp=max(origin.timestamp, 0))
                sent.append(str(origin))
        sender.flush()
        writer.note_resent(sent)
        result.resent += len(sent)
    return result


def _with_contents(settings: Settings) -> Iterator[tuple[Origin, Copy | None]]:
    """Pending letters, with those that are pointers followed to their records."""
    pointers: dict[tuple[str, int], dict[int, Origin]] = defaultdict(dict)
    for origin, _, _, record, unread in pending_letters(settings):
        if unread:
            continue
        if record:
            yield origin, record
        else:
            pointers[origin.topic, origin.partition][origin.offset] = origin
    for (topic, partition), wanted in pointers.items():
        with closing(_consumer(settings)) as consumer:
            for message in read_ranges(consumer, topic, {partition: (min(wanted), max(wanted) + 1)}):
                record = _copy(message)
                if record.offset in wanted and max(message.timestamp()[1], 0) == max(
                    wanted[record.offset].timestamp, 0
                ):
                    yield wanted.pop(record.offset), record
        yield from ((origin, None) for origin in wanted.values())


def _consumer(settings: Settings) -> Any:
    options = {"enable_partition_eof": True, "auto_offset_reset": "earliest", "fetch_wait_max_ms": 50}
    return open_consumer(settings.kafka, settings.group_id, **options)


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
