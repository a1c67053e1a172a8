"""Reads the output topics for `pundit tail`. It joins no group and commits nothing."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import closing

import msgspec
from confluent_kafka import Consumer, KafkaError, Message, TopicPartition

from stream_app.errors import Outage
from stream_app.events import ItemNeedsMoreRatings, Move, RankingChanged, RatingRequestClosed
from stream_app.kafka.reading import offset_ranges, open_consumer
from stream_app.kafka.sending import Sender
from stream_app.output import note
from stream_app.settings import Settings

Published = RankingChanged | ItemNeedsMoreRatings | RatingRequestClosed

MOVES_SHOWN = 5
_decoder: msgspec.json.Decoder[Published] = msgspec.json.Decoder(Published)


def read_events(
    settings: Settings, topics: Sequence[str], stopping: threading.Event, *, from_start: bool, follow: bool
) -> Iterator[Published]:
    """This namespace's events, until `stopping` or, unless following, until the topics' ends."""
    Sender(settings.kafka).reach()
    options = {"enable_partition_eof": True, "auto_offset_reset": "earliest", "fetch_wait_max_ms": 100}
    with closing(open_consumer(settings.kafka, f"{settings.group_id}-tail", **options)) as consumer:
        ends = _assign(consumer, topics, from_start)
        if follow:
            note(f"Following {' and '.join(topics)}. Ctrl-C stops.")
        while (follow or ends) and not stopping.is_set():
            if (record := consumer.poll(0.2)) is None:
                continue
            error, place = record.error(), (record.topic(), record.partition())
            if error and error.code() != KafkaError._PARTITION_EOF:
                raise Outage(f"Cannot read the topic {record.topic()}: {error.str()}")
            if not error and (event := _decode(record)) and event.namespace == settings.namespace:
                yield event
            # A follower may report an end that lies before the leader's.
            next_offset = (record.offset() or 0) + (0 if error else 1)
            if next_offset >= ends.get(place, 0):
                ends.pop(place, None)


def _assign(consumer: Consumer, topics: Sequence[str], from_start: bool) -> dict[object, int]:
    """Start reading, and return each partition's end."""
    ranges = {(topic, number): span for topic in topics for number, span in offset_ranges(consumer, topic).items()}
    consumer.assign([TopicPartition(*place, first if from_start else end) for place, (first, end) in ranges.items()])
    return {place: end for place, (first, end) in ranges.items() if end > first}


def _decode(record: Message) -> Published | None:
    try:
        return _decoder.decode(record.value() or b"")
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        note(f"Not an event, at {record.topic()}:{record.partition()} offset {record.offset()}: {error}")
        return None


def describe(event: Published) -> str:
    if isinstance(event, RankingChanged):
        more = len(event.changes) - MOVES_SHOWN
        moves = ", ".join(map(_move, event.changes[:MOVES_SHOWN])) + (f", and {more} more" if more > 0 else "")
        news = f"ranking  {moves or 'restated'}"
    elif isinstance(event, RatingRequestClosed):
        news = f"closed   {event.item}: {event.reason}"
    else:
        news = f"needs    {event.item} has {event.ratings} of {event.required} ratings"
    return f"{event.at}  {event.board}  {news}"


def _move(move: Move) -> str:
    return f"{move.item} {move.before or 'new'}→{move.after or 'out'}"
