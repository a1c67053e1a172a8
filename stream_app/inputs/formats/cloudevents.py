"""CloudEvents 1.0 on Kafka: structured (one JSON document) and binary (attributes in `ce_` headers)."""

from base64 import b64decode

from xxhash import xxh3_128_hexdigest

from stream_app.inputs.changes import Change, Invalid, Record
from stream_app.inputs.formats.avro import Avro
from stream_app.inputs.formats.documents import json_object
from stream_app.inputs.layout import Event
from stream_app.inputs.mapping import Mapper
from stream_app.inputs.values import SAFE_LENGTH

STRUCTURED = b"application/cloudevents"


class CloudEvents:
    """The fields are those of `data`. Settings reach an attribute as `ce_type`, `ce_subject` and so on."""

    def __init__(self, mapper: Mapper, avro: Avro | None) -> None:
        self._mapper, self._avro = mapper, avro
        self._wanted = [(name, name[3:]) for name in mapper.names if name.startswith("ce_")]
        self._read = [*self._wanted, ("ce_id", "id"), ("ce_source", "source"), ("ce_time", "time")]

    def change(self, record: Record, stamp: int) -> Change | None:
        headers = dict(record.headers)
        # A structured event may repeat its attributes in headers, so the content type has the last word.
        if "ce_specversion" not in headers or (headers.get("content-type") or b"")[:23].lower() == STRUCTURED:
            return self.structured(json_object(record.value), record.offset, stamp)
        try:
            attributes = {name: value.decode() for header, name in self._read if (value := headers.get(header))}
        except UnicodeDecodeError:
            raise Invalid("malformed", "a ce_ header is not UTF-8") from None
        return self._change(attributes, self._binary_data(record.value), record.offset, stamp)

    def structured(self, document: Event, offset: int, stamp: int) -> Change | None:
        return self._change(document, _structured_data(document), offset, stamp)

    def _change(self, attributes: Event, event: Event, offset: int, stamp: int) -> Change | None:
        for name, attribute in self._wanted:
            event[name] = attributes.get(attribute)
        source, id = attributes.get("source"), attributes.get("id")
        if not id or type(id) not in (str, int):
            raise Invalid("missing_field", "the CloudEvent has no id attribute")
        identity = f"{source} {id}"  # unique only together
        if len(identity) > SAFE_LENGTH:
            identity = xxh3_128_hexdigest(identity.encode())
        return self._mapper.change(event, offset, stamp, attributes.get("time"), identity)

    def _binary_data(self, value: bytes | None) -> Event:
        if not value:
            return {}
        return self._avro.record(value) if self._avro and value[0] == 0 else json_object(value)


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
