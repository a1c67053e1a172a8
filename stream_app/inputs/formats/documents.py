"""Bytes to objects, within the limits on size and nesting."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from stream_app.inputs.problems import Invalid, Problem, Problems
from stream_app.limits import NESTING, RECORD_BYTES

SHALLOW = 2 * NESTING  # JSON of so few bytes cannot nest too deeply
UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError)
FRAME_BYTES = 5  # before a value whose schema is in a registry: a zero byte, then the schema's id
# Half of a character, as JavaScript leaves when it cuts an emoji. The group matches what only looks like one.
HALF_CHARACTER = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.IGNORECASE)
NO_VALUE = Problem("malformed", 'the record has no value; only input.format = "debezium" reads tombstones')
Decode = Callable[[bytes], Any]
_decode = msgspec.json.Decoder().decode
_decode_object = msgspec.json.Decoder(dict).decode
_decode_leniently = json.JSONDecoder(parse_constant=lambda word: None if word == "NaN" else float(word)).decode


def json_objects(values: Sequence[bytes | None]) -> tuple[list[dict[Any, Any]], Problems]:
    """An empty object stands for a bad value."""
    events, unread = decoded(values)
    return events, mend(events, unread, lambda row: json_object(values[row]), {})


def decoded(values: Sequence[bytes | None], decode: Decode = _decode_object) -> tuple[list[Any], list[int]]:
    """What msgspec makes of each value, and the rows left as None: it fails on them, or they may be over a limit."""
    texts = [value if value and (len(value) <= SHALLOW or _is_modest(value)) else b"" for value in values]
    remaining = map(decode, texts)
    results: list[Any] = []
    unread = []
    while len(results) < len(texts):
        try:
            results.extend(remaining)  # which keeps what came before a failure
        except UNREADABLE:
            unread.append(len(results))
            results.append(None)
    return results, unread


def mend(results: list[Any], rows: Iterable[int], read: Callable[[int], Any], otherwise: object) -> Problems:
    """Replace these rows' results by what `read` gives for the row. Where it objects, `otherwise` stands in."""
    problems = {}
    for row in rows:
        try:
            results[row] = read(row)
        except Invalid as error:
            results[row] = otherwise
            problems[row] = error.problem
    return problems


def json_object(data: bytes | None) -> dict[Any, Any]:
    if data is None:
        raise Invalid(*NO_VALUE)
    document = parse(unframed(data))
    if type(document) is str and document.lstrip().startswith("{"):  # JSON that was encoded twice
        document = parse(document.encode())
    if type(document) is not dict:
        raise Invalid("malformed", "the value is not a JSON object")
    return document


def unframed(data: bytes) -> bytes:
    """Without the schema's id that a JSON Schema serializer puts first. JSON needs no schema to be read."""
    return data[FRAME_BYTES:] if data[:1] == b"\0" and data[FRAME_BYTES : FRAME_BYTES + 1] == b"{" else data


def parse(data: bytes) -> Any:
    check_json(data)
    return _parse(data)


def _parse(data: bytes) -> Any:
    try:
        return _decode(data)
    except UnicodeDecodeError:
        raise Invalid("malformed", "the value is not UTF-8") from None
    except msgspec.DecodeError as error:
        if data.lstrip()[:1] in (b"{", b"["):
            with suppress(ValueError):
                return _almost_json(data.decode())
        raise Invalid("malformed", f"the value is not JSON ({error})") from None


def standardised(data: bytes) -> bytes:
    """What is almost JSON as JSON proper, for a reader that has to split it first. Anything else stays as it is."""
    with suppress(ValueError, RecursionError):
        return msgspec.json.encode(_almost_json(data.decode()))
    return data


def _almost_json(text: str) -> Any:
    """What Python and JavaScript write and the standard forbids: NaN, which is null; Infinity; half a character."""
    return _decode_leniently(HALF_CHARACTER.sub(lambda found: found[1] or "\ufffd", text))


def check_size(data: bytes) -> None:
    if len(data) > RECORD_BYTES:
        raise Invalid("too_large", f"the record is larger than {RECORD_BYTES // 1024} KiB")


def check_json(data: bytes) -> None:
    check_size(data)
    if not _is_modest(data) and _nests_too_deeply(data):
        raise Invalid("too_large", f"the record nests deeper than {NESTING} levels")


def _is_modest(data: bytes) -> bool:
    """Whether it is surely within the limits. Depth is at most the opening brackets, less those after a sibling."""
    opened = len(data) - len(data.replace(b"{", b"").replace(b"[", b""))  # a third of the time of `count`
    return len(data) <= RECORD_BYTES and (opened <= NESTING or opened - data.count(b"},{") <= NESTING)


def _nests_too_deeply(data: bytes) -> bool:
    try:
        level = [_parse(data)]
    except RecursionError:
        return True
    for _ in range(NESTING):
        members = (each.values() if type(each) is dict else each for each in level if type(each) in (dict, list))
        level = [member for each in members for member in each]
    return any(type(each) in (dict, list) for each in level)
