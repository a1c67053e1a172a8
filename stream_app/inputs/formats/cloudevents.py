"""CloudEvents 1.0 on Kafka: structured (one JSON document) and binary (attributes in `ce_` headers)."""

from base64 import b64decode
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Required, TypedDict

import msgspec
from xxhash import xxh3_128_hexdigest

from stream_app.inputs.changes import Change, Invalid, Record
from stream_app.inputs.formats.avro import Avro
from stream_app.inputs.formats.documents import SHALLOW, UNREADABLE, check_json, json_object
from stream_app.inputs.layout import Event
from stream_app.inputs.mapping import Mapper
from stream_app.inputs.shortcut import Miss, Road, Shortcut
from stream_app.inputs.values import SAFE_LENGTH

Headers = dict[str, bytes | None]


class CloudEvents:
    """The fields are those of `data`. Settings reach an attribute as `ce_type`, `ce_subject` and so on."""

    def __init__(self, mapper: Mapper, avro: Avro | None) -> None:
        self._mapper, self._avro = mapper, avro
        self._wanted = {name: name[3:] for name in mapper.names if name.startswith("ce_")}
        self._read = self._wanted | {"ce_id": "id", "ce_source": "source", "ce_time": "time"}
        self._document = self._document_reader(specversion=Any, data=Any)

    def change(self, record: Record, stamp: int) -> Change | None:
        if _is_binary(headers := dict(record.headers)):
            attributes = _attributes_in(headers, self._read)
            return self._change(attributes, self._binary_data(record.value), record.offset, stamp)
        check_json(value := record.value or b"")
        try:
            document = self._document(value)
        except UNREADABLE:
            document = json_object(record.value)  # which tells why
        return self.structured(document, record.offset, stamp)

    def structured(self, document: Event, offset: int, stamp: int) -> Change | None:
        return self._change(document, _structured_data(document), offset, stamp)

    def shortcut(self, keys: tuple[str, ...]) -> Road:
        shortcut = Shortcut(self._mapper, keys, self._wanted)
        document = self._document_reader(specversion=Required[Any], data=Required[shortcut.event_type])

        def supply(event: object, attributes: Event) -> None:
            for name, attribute in self._wanted.items():
                if type(text := attributes.get(attribute)) is not str or not 0 < len(text) <= SAFE_LENGTH:
                    raise Miss
                setattr(event, shortcut.attributes[name], text)

        def road(record: Record, value: bytes, stamp: int) -> Change:
            if len(value) > SHALLOW:
                check_json(value)
            if not _is_binary(headers := dict(record.headers)):
                event = (attributes := document(value))["data"]
                if self._wanted:
                    supply(event, attributes)
                return shortcut.change(record, value, stamp, event, attributes.get("time"), _identity(attributes))
            event = shortcut.decode(value)
            if self._wanted:
                supply(event, _attributes_in(headers, self._wanted))
            source, id, time = headers.get("ce_source"), headers.get("ce_id"), headers.get("ce_time")
            if not (source and id) or len(identity := (source + b" " + id).decode()) > SAFE_LENGTH:
                raise Miss
            return shortcut.change(record, value, stamp, event, time.decode() if time else None, identity)

        return road

    def _document_reader(self, **types: Any) -> Callable[[bytes], Event]:
        """For JSON that has passed `check_json`. Attributes that we have no use for are skipped undecoded."""
        types = dict.fromkeys(["data_base64", *self._read.values()], Any) | types
        return msgspec.json.Decoder(TypedDict("Document", types, total=False)).decode  # type: ignore[operator]

    def _change(self, attributes: Event, event: Event, offset: int, stamp: int) -> Change | None:
        for name, attribute in self._wanted.items():
            event[name] = attributes.get(attribute)
        return self._mapper.change(event, offset, stamp, attributes.get("time"), _identity(attributes))

    def _binary_data(self, value: bytes | None) -> Event:
        if not value:
            return {}
        return self._avro.record(value) if self._avro and value[0] == 0 else json_object(value)


def _is_binary(headers: Headers) -> bool:
    """A structured event may repeat its attributes in headers, so the content type has the last word."""
    return "ce_specversion" in headers and not _is_structured(headers.get("content-type"))


@lru_cache(maxsize=16)
def _is_structured(content_type: bytes | None) -> bool:
    return (content_type or b"").lower().startswith(b"application/cloudevents")


def _attributes_in(headers: Headers, names: dict[str, str]) -> Event:
    try:
        return {name: value.decode() for header, name in names.items() if (value := headers.get(header))}
    except UnicodeDecodeError:
        raise Invalid("malformed", "a ce_ header is not UTF-8") from None


def _identity(attributes: Event) -> str:
    source, id = attributes.get("source"), attributes.get("id")
    if not id or (type(id) is not str and type(id) is not int):
        raise Invalid("missing_field", "the CloudEvent has no id attribute")
    identity = f"{source} {id}"  # unique only together
    return identity if len(identity) <= SAFE_LENGTH else xxh3_128_hexdigest(identity.encode())


def _structured_data(attributes: Event) -> Event:
    if "specversion" not in attributes:
        raise Invalid("malformed", "not a CloudEvent: no specversion or ce_specversion header; check input.format")
    data = attributes.get("data")
    if type(data) is dict:
        return data
    if isinstance(data, str):  # JSON that its producer wrote as text
        return json_object(data.encode())
    if data is not None:
        raise Invalid("malformed", "the CloudEvent's data is not an object")
    try:
        encoded = b64decode(attributes.get("data_base64") or "", validate=True)
    except (ValueError, TypeError):
        raise Invalid("malformed", "the CloudEvent's data_base64 is not base64") from None
    return json_object(encoded) if encoded else {}
