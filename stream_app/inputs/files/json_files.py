"""JSON Lines, one JSON array, or a list of events inside one JSON object."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import compress
from typing import IO

import msgspec

from stream_app.errors import BadInput
from stream_app.inputs.files.header_row import Names
from stream_app.inputs.formats.documents import UNREADABLE, standardised

BLOCK_ENTRIES = 20_000  # of an array
LINES_BYTES = 2**20  # of JSON Lines
FIRST_EVENTS = 50  # whose keys stand for a header
WRAPPER_DEPTH = 4  # of objects around a list of events
NOT_JSON = (*UNREADABLE, RecursionError)
# A whole line that is a comment or a Markdown fence. No line of JSON starts so.
REMARK = rb"[ \t]*+(?:#.*|//.*|/\*(?>.*?\*/)|[`~]{3,}+[ \w-]*+)[ \t\r]*+(?![^\n])"
REMARKS = re.compile(rb"(?:\s|%s)*+" % REMARK)
JSON_START = re.compile(REMARKS.pattern + rb'(?:\{\s*["}]|(?P<array>\[)%s[{\]])' % REMARKS.pattern)
JSON_LINE = re.compile(rb'(?m)^[ \t]*+(?:/\*(?>.*?\*/)[ \t]*+)?\{ *"')
SECOND_OBJECT = re.compile(rb"\}[ \t\r]*+\n%s\{" % REMARKS.pattern)  # which no one document has


class Lines:
    unit = "line"

    def __init__(self, name: str, stream: IO[bytes], head: bytes) -> None:
        self.name = name
        self._stream = stream
        self._first_lines = io.BytesIO(head).readlines()
        self.columns = _keys(self._first_lines)

    def blocks(self) -> Iterator[tuple[list[bytes], Sequence[int]]]:
        """Some documents at a time, with their numbers."""
        brace = ord("{")
        start = 1
        lines = self._first_lines + self._stream.readlines(LINES_BYTES)
        while lines:
            numbers = range(start, start + len(lines))
            kept = [line[0] == brace or not REMARKS.fullmatch(line) for line in lines]
            yield (lines, numbers) if all(kept) else (list(compress(lines, kept)), list(compress(numbers, kept)))
            start = numbers.stop
            lines = self._stream.readlines(LINES_BYTES)


class Entries:
    unit = "entry"

    def __init__(self, name: str, entries: Sequence[msgspec.Raw]) -> None:
        self.name = name
        self.columns = _keys(entries)
        self._entries = entries

    def blocks(self) -> Iterator[tuple[list[bytes], Sequence[int]]]:
        for start in range(0, len(self._entries), BLOCK_ENTRIES):
            block = self._entries[start : start + BLOCK_ENTRIES]
            yield list(map(bytes, block)), range(start + 1, start + 1 + len(block))


Documents = Lines | Entries


def open_json(name: str, stream: IO[bytes], head: bytes, names: Names, *, is_array: bool) -> Documents:
    if not is_array and SECOND_OBJECT.search(head):
        return Lines(name, stream, head)
    whole = head + stream.read()
    text = re.sub(rb"\n" + REMARK, b"\n", b"\n" + whole)
    try:
        if is_array:
            return Entries(name, msgspec.json.decode(text, type=list[msgspec.Raw]))
        document = msgspec.json.decode(text, type=msgspec.Raw)
    except NOT_JSON as error:
        if (standard := standardised(text)) not in (text, head):
            return open_json(name, stream, standard, names, is_array=is_array)
        if not is_array and re.search(rb'(?m)^[ \t]*+\{ *".*\}[ \t\r]*$', text.lstrip().partition(b"\n")[0]):
            return Lines(name, stream, whole)  # which will name the bad line
        cause = re.sub(r"byte (\d+)", lambda at: "line " + str(text.count(b"\n", 0, int(at[1]))), str(error))
        raise BadInput(f"{name} is not one JSON document: {cause}. Mend it, or write one event a line.") from None
    lists = {} if names.head(_keys([document])) else dict(_event_lists(document, names))
    if len(lists) > 1:
        raise BadInput(f"In {name}, both {' and '.join(list(lists)[:2])} could be the list to read. Keep one.")
    if lists:
        return Entries(name, *lists.values())
    return Entries(name, [document]) if b"\n" in bytes(document).strip() else Lines(name, stream, whole)


def _event_lists(
    value: msgspec.Raw, names: Names, path: tuple[str, ...] = ()
) -> Iterator[tuple[str, list[msgspec.Raw]]]:
    """The lists inside an object whose entries name what is needed, each with its path."""
    members = msgspec.json.decode(value, type=dict[str, msgspec.Raw] | list[msgspec.Raw])
    if isinstance(members, list):
        if names.head(_keys(members)):
            yield ".".join(path), members
    elif len(path) < WRAPPER_DEPTH:
        for key, member in members.items():
            if memoryview(member)[0] in b"[{":
                yield from _event_lists(member, names, (*path, key))


def _keys(documents: Sequence[bytes | msgspec.Raw]) -> list[str]:
    keys: dict[str, msgspec.Raw] = {}
    for document in documents[:FIRST_EVENTS]:
        with suppress(*NOT_JSON):
            standard = standardised(document) if isinstance(document, bytes) else document
            keys |= msgspec.json.decode(standard, type=dict[str, msgspec.Raw])
    return list(keys)
