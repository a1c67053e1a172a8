"""Bytes to objects, within the limits on size and nesting."""

from typing import Any

import msgspec

from stream_app.inputs.changes import Invalid
from stream_app.inputs.layout import Event
from stream_app.limits import NESTING, RECORD_BYTES

SHALLOW = 2 * NESTING  # JSON of so few bytes cannot nest too deeply
UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError)
_decode = msgspec.json.Decoder().decode


def json_object(data: bytes | None) -> Event:
    if data is None:
        raise Invalid("malformed", 'the record has no value; only input.format = "debezium" reads tombstones')
    document = parse(data)
    if type(document) is not dict:
        raise Invalid("malformed", "the value is not a JSON object; check input.format")
    return document


def parse(data: bytes) -> Any:
    if len(data) > SHALLOW:
        check_json(data)
    return _parse(data)


def _parse(data: bytes) -> Any:
    try:
        return _decode(data)
    except UNREADABLE as error:
        if data[:1] == b"\0":
            raise Invalid("malformed", "the value looks like Avro; check input.format and input.registry") from None
        cause = "not UTF-8" if isinstance(error, UnicodeDecodeError) else f"not JSON ({error})"
        raise Invalid("malformed", f"the value is {cause}; check input.format") from None


def check_size(data: bytes) -> None:
    if len(data) > RECORD_BYTES:
        raise Invalid("too_large", f"the record is larger than {RECORD_BYTES // 1024} KiB")


def check_json(data: bytes) -> None:
    if len(data) > RECORD_BYTES:
        check_size(data)
    # Depth is at most the opening brackets, less those that follow a sibling. Few records need a closer look.
    opened = len(data) - len(data.replace(b"{", b"").replace(b"[", b""))  # a quarter of the time of `count`
    if opened > NESTING and opened - data.count(b"},{") > NESTING and _nests_too_deeply(data):
        raise Invalid("too_large", f"the record nests deeper than {NESTING} levels")


def _nests_too_deeply(data: bytes) -> bool:
    try:
        level = [_parse(data)]
    except RecursionError:
        return True
    for _ in range(NESTING):
        members = (each.values() if type(each) is dict else each for each in level if type(each) in (dict, list))
        level = [member for each in members for member in each]
    return any(type(each) in (dict, list) for each in level)
