"""Reading the dead-letter topic, and sending its records again after a fix."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import msgspec

from stream_app.ingest import dead_letters as header
from stream_app.ingest.decoding import RESENT, Copy, Decoding, Origin, PartitionRecords, origin_of
from stream_app.ingest.fetched import Partition
from stream_app.inputs.formats import Record
from stream_app.kafka.scanning import held_ranges, read_ranges
from stream_app.kafka.sending import Sender
from stream_app.settings import Settings
from stream_app.store.connection import Connection
from stream_app.store.letters import note_resent, provisional_places, resent_origins
from stream_app.store.reader import Reader

LETTERS_A_STEP = 200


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


def pending_letters(settings: Settings, on_damage: Callable[[str], None]) -> Iterator[Letter]:
    """This service's dead letters that have not counted since, each once though a replay wrote it twice."""
    topic = settings.kafka.dead_letter_topic
    reader = Reader(settings)
    seen = resent_origins(reader.redis)
    provisional = provisional_places(reader.redis)
    offsets = reader.offsets()
    for _, record in read_ranges(settings.kafka, topic, held_ranges(settings, topic), on_damage):
        letter = _letter(record)
        if letter and (origin := letter.origin).topic in settings.input_topics and str(origin) not in seen:
            seen.add(str(origin))
            partition = f"{origin.topic}:{origin.partition}"
            if f"{partition}:{origin.offset}" not in provisional:
                yield letter
            elif offsets.get(partition, 0) <= origin.offset:
                yield letter._replace(unread=True)


def resend(settings: Settings, on_damage: Callable[[str], None]) -> Resending:
    """Send again, with their original time, the letters that today's settings accept."""
    topic = settings.kafka.commands_topic or settings.kafka.ratings_topic
    decoding = Decoding(settings)
    sender = Sender(settings.kafka)
    redis = Connection(settings)
    result = Resending()
    for step in _steps(_with_contents(settings, on_damage)):
        copies = [
            record._replace(
                timestamp=max(origin.timestamp, 0), headers=[*record.headers, (RESENT, str(origin).encode())]
            )
            for origin, record in step
            if record
        ]
        result.expired += len(step) - len(copies)
        (decoded,) = decoding.decode([PartitionRecords(Partition(topic, 0), copies)])
        outcomes = decoded.changes["outcome"]
        accepted = [copy for copy, outcome in zip(copies, outcomes, strict=True) if outcome != "rejected"]
        for copy in accepted:
            sender.send(topic, copy.key, copy.value, headers=copy.headers, timestamp=copy.timestamp)
        sender.flush()
        note_resent(redis, [str(origin_of(copy.headers)) for copy in accepted])
        result.resent += len(accepted)
        result.still_bad += len(copies) - len(accepted)
    return result


def _steps(letters: Iterator[tuple[Origin, Copy | None]]) -> Iterator[list[tuple[Origin, Copy | None]]]:
    return iter(lambda: list(islice(letters, LETTERS_A_STEP)), [])


def _with_contents(settings: Settings, on_damage: Callable[[str], None]) -> Iterator[tuple[Origin, Copy | None]]:
    """Pending letters, with those that are pointers followed to their records."""
    pointers: dict[tuple[str, int], dict[int, Origin]] = defaultdict(dict)
    for origin, _, _, record, unread in pending_letters(settings, on_damage):
        if unread:
            continue
        if record:
            yield origin, record
        else:
            pointers[origin.topic, origin.partition][origin.offset] = origin
    for (topic, partition), wanted in pointers.items():
        first_kept, _ = held_ranges(settings, topic).get(partition, (max(wanted) + 1, 0))
        ranges = {partition: (max(min(wanted), first_kept), max(wanted) + 1)}
        for _, found in read_ranges(settings.kafka, topic, ranges, on_damage):
            pointer = wanted.get(found.offset)
            if pointer and max(found.timestamp or 0, 0) == max(pointer.timestamp, 0):
                yield wanted.pop(found.offset), _copy(found)
        yield from ((origin, None) for origin in wanted.values())


def _copy(record: Record) -> Copy:
    theirs = [(name, value) for name, value in record.headers if not name.startswith("pundit-")]
    return Copy(record.offset, None, record.key, record.value, theirs)


def _letter(record: Record) -> Letter | None:
    ours = {name: (value or b"").decode(errors="replace") for name, value in record.headers}
    try:
        origin = Origin(
            ours[header.TOPIC], *(int(ours[n]) for n in (header.PARTITION, header.OFFSET, header.TIMESTAMP))
        )
        return Letter(
            origin, ours[header.REASON], ours[header.ERROR], None if header.POINTER in ours else _copy(record)
        )
    except KeyError, ValueError:  # another program's record
        return None
