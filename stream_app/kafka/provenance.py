"""A header on output events that names the ratings topic, by its id, that they were made from."""

import logging

from stream_app.kafka.log_client import NotAllowed
from stream_app.kafka.scanning import held_ranges, read_ranges
from stream_app.settings import Settings

SOURCE = "pundit-source"
log = logging.getLogger(__name__)


def source_headers(settings: Settings, topic_id: str | None) -> list[tuple[str, bytes]]:
    return [(SOURCE, _prefix(settings) + topic_id.encode())] if topic_id else []


def last_published_topic_id(settings: Settings) -> str | None:
    """From this service's newest event. None if there is none, or if this user may not read the output topics."""
    prefix = _prefix(settings)
    found = []
    for topic in (settings.kafka.changes_topic, settings.kafka.requests_topic):
        ranges = held_ranges(settings, topic)
        last = {partition: (end - 1, end) for partition, (first, end) in ranges.items() if first < end}
        try:
            for _, record in read_ranges(settings.kafka, topic, last, log.warning):
                source = dict(record.headers).get(SOURCE) or b""
                if source.startswith(prefix):
                    found.append((record.timestamp or 0, source.removeprefix(prefix).decode(errors="replace")))
        except NotAllowed:
            continue
    return max(found)[1] if found else None


def _prefix(settings: Settings) -> bytes:
    return f"{settings.namespace}:{settings.kafka.ratings_topic}:".encode()
