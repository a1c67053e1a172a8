"""CloudEvents 1.0 on Kafka: structured (one JSON document) and binary (attributes in `ce_` headers).

The fields are those of `data`. Settings reach an attribute as `ce_type`, `ce_subject` and so on.
"""

from base64 import b64decode
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from xxhash import xxh3_128_hexdigest

from stream_app.inputs.formats import Record
from stream_app.inputs.formats.documents import decoded, json_object, mend
from stream_app.inputs.formats.registry import Registry, framed_value
from stream_app.inputs.layout import Layouts
from stream_app.inputs.problems import Invalid, Problems
from stream_app.inputs.raw import Event, RawEvents, from_objects
from stream_app.inputs.values import GO_ZERO_TIME, SAFE_LENGTH

Opened = tuple[Event, Event | None, str | None]  # the data, the attributes and the event's identity


def read(records: Sequence[Record], layouts: Layouts, registry: Registry | None) -> RawEvents:
    values = [record.value for record in records]
    documents, _ = decoded(values)
    wanted = _attributes_wanted(layouts) | {"ce_id": "id", "ce_source": "source", "ce_time": "time"}

    def opened(row: int) -> Opened:
        headers = dict(records[row].headers)
        # A structured event may repeat its attributes in headers, so the content type has the last word.
        if "ce_specversion" not in headers or _is_structured(headers.get("content-type")):
            return _structured(documents[row] or json_object(values[row]))
        try:
            attributes = {name: text.decode() for header, name in wanted.items() if (text := headers.get(header))}
        except UnicodeDecodeError:
            raise Invalid("malformed", "a ce_ header is not UTF-8") from None
        return documents[row] or _binary_data(records[row], registry), attributes, _identity(attributes)

    return _events(len(records), opened, layouts, {})


def from_documents(documents: Sequence[Event], layouts: Layouts, problems: Problems) -> RawEvents:
    """The lines of a file, which may be structured CloudEvents or plain events."""

    def opened(row: int) -> Opened:
        return _structured(documents[row]) if "specversion" in documents[row] else (documents[row], None, None)

    return _events(len(documents), opened, layouts, problems)


def _events(height: int, opened: Callable[[int], Opened], layouts: Layouts, problems: Problems) -> RawEvents:
    parts: list[Any] = [None] * height
    problems = mend(parts, range(height), opened, ({}, None, None)) | problems
    for name, attribute in _attributes_wanted(layouts).items():
        for data, attributes, _ in parts:
            if attributes:
                data[name] = attributes.get(attribute)
    events = from_objects([data for data, _, _ in parts], layouts, problems)
    events.default_ids = [identity for _, _, identity in parts]
    times = [attributes and attributes.get("time") for _, attributes, _ in parts]
    if "ts" in events.fields:
        unset = (None, "", GO_ZERO_TIME)
        times = [time if own in unset else own for own, time in zip(events.fields["ts"], times, strict=True)]
    events.fields["ts"] = times
    return events


def _attributes_wanted(layouts: Layouts) -> dict[str, str]:
    return {name: name.removeprefix("ce_") for name in layouts.names if name.startswith("ce_")}


@lru_cache(maxsize=16)
def _is_structured(content_type: bytes | None) -> bool:
    return (content_type or b"").lower().startswith(b"application/cloudevents")


def _identity(attributes: Event) -> str:
    id = attributes.get("id")
    if not id or (type(id) is not str and type(id) is not int):
        raise Invalid("missing_field", "the CloudEvent has no id attribute")
    identity = f"{attributes.get('source')} {id}"  # unique only together
    return identity if len(identity) <= SAFE_LENGTH else xxh3_128_hexdigest(identity.encode())


def _binary_data(record: Record, registry: Registry | None) -> Event:
    if registry and (framed := framed_value(record)):
        return registry.record(framed)
    return json_object(record.value) if record.value else {}


def _structured(document: Event) -> Opened:
    if "specversion" not in document:
        raise Invalid("malformed", "not a CloudEvent: no specversion or ce_specversion header")
    data = document.get("data")
    return data if type(data) is dict else _encoded_data(document), document, _identity(document)


def _encoded_data(document: Event) -> Event:
    data = document.get("data")
    if isinstance(data, str):  # JSON that its producer wrote as text
        return json_object(data.encode())
    if data is not None:
        raise Invalid("malformed", "the CloudEvent's data is not an object")
    try:
        encoded = b64decode(document.get("data_base64") or "", validate=True)
    except ValueError, TypeError:
        raise Invalid("malformed", "the CloudEvent's data_base64 is not base64") from None
    return json_object(encoded) if encoded else {}
