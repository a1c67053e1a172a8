"""Record batches as a broker sends them. One is opened a megabyte at a time, and no content makes that raise."""

import struct
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from aiokafka.errors import CorruptRecordException
from aiokafka.record.default_records import DefaultRecordBatch
from aiokafka.record.legacy_records import LegacyRecordBatch

from stream_app import limits
from stream_app.inputs.formats import Record
from stream_app.kafka import decompression
from stream_app.kafka.records import Cursor, Salvaged, Unreadable, whole_records

HEADER = struct.Struct(">qiibIhiqqqhii")
PREFIX = struct.Struct(">qiib")  # what all formats start with: offset, length, four bytes, and the format's number
LENGTH_END = 12  # a batch's length counts the bytes after this
CODEC, LOG_APPEND_TIME, TRANSACTIONAL, CONTROL, DELETE_HORIZON = 0x07, 0x08, 0x10, 0x20, 0x40
RUN_BYTES = limits.WHOLE_RECORD_BYTES


class Header(NamedTuple):
    """The fields that a batch of format 2 starts with, by Kafka's names."""

    base_offset: int
    length: int = 0
    leader_epoch: int = -1
    magic: int = 1
    crc: int = 0
    attributes: int = 0
    last_offset_delta: int = 0
    base_timestamp: int = -1
    max_timestamp: int = -1
    producer_id: int = -1
    producer_epoch: int = -1
    base_sequence: int = -1
    records: int = 1


class Run(NamedTuple):
    """Neighbouring records of a batch, and how many bytes they opened to."""

    records: Sequence[Record]
    size: int


class RecordBatch:
    """Records as their producer wrote them together, not yet decompressed."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self.size = len(data)
        self.header = self._read_header()
        self.next_offset = self.header.base_offset + self.header.last_offset_delta + 1

    def __iter__(self) -> Iterator[Record]:
        return chain.from_iterable(run.records for run in self.runs())

    def intact(self) -> bool:
        """Whether its checksum holds."""
        return len(self._data) >= HEADER.size and bool(DefaultRecordBatch(self._data).validate_crc())

    def runs(self) -> Iterator[Run]:
        """Where its bytes stop making sense, one `Unreadable` stands for all the records that are left."""
        reached = self.header.base_offset
        missing = self.header.records
        try:
            for run in self._open():
                # A broker checks or assigns every offset, so the two ends are enough here.
                if not reached <= run.records[0].offset <= run.records[-1].offset < self.next_offset:
                    raise ValueError("its offsets are out of order")
                reached = run.records[-1].offset + 1
                missing -= len(run.records)
                yield run
            if missing > 0:
                raise ValueError("it ends before its last record")
        except (IndexError, *decompression.FAILURES) as error:
            if reached < self.next_offset:
                last = self.next_offset - 1
                message = f"its producer wrote a corrupt batch, which hides offsets {reached} to {last}: {error}"
                yield Run([Unreadable(last, self.header.max_timestamp, "malformed", message)], 0)

    def _read_header(self) -> Header:
        return Header._make(HEADER.unpack_from(self._data.ljust(HEADER.size)))

    def _open(self) -> Iterator[Run]:
        if not self.header.records:  # compaction has emptied it
            return
        stream = decompression.decompressing(self.header.attributes & CODEC, self._data[HEADER.size :])
        data = stream.read(RUN_BYTES)
        if len(data) < RUN_BYTES and (records := self._parse(data, self.header.records)):
            yield Run(records, len(data))
            return
        while data:
            count, end = whole_records(data, RUN_BYTES)
            if count:
                yield Run(self._parse(data[:end], count) or self._salvage(data[:end], count), end)
                data = data[end:]
            else:
                yield Run([self._pass_over(data, stream)], 0)
                data = b""
            data += stream.read(RUN_BYTES - len(data))

    def _parse(self, data: bytes, count: int) -> list[Record] | None:
        """Gives the records to aiokafka's parser as a batch with no codec. None if it refuses any of them."""
        header = self.header
        plain = HEADER.pack(*header[:5], header.attributes & ~CODEC, *header[6:-1], count)
        try:
            return list(DefaultRecordBatch(plain + data))
        except CorruptRecordException, ValueError, OverflowError, MemoryError:
            return None

    def _salvage(self, data: bytes, count: int) -> list[Record]:
        lengths = Cursor(data)
        records: list[Record] = []
        for _ in range(count):
            cursor = Cursor(lengths.field() or b"")
            offset, timestamp = self._place(cursor)
            try:
                records.append(Salvaged(offset, timestamp, *cursor.contents()))
            except IndexError, ValueError:
                records.append(Unreadable(offset, timestamp, "malformed", "its producer wrote a corrupt record"))
        return records

    def _pass_over(self, data: bytes, stream: decompression.Stream) -> Unreadable:
        """Read to the end of a record that starts with `data` and is too large to hold."""
        cursor = Cursor(data)
        length = cursor.number()
        left = cursor.position + length - len(data)
        if left <= 0:
            raise ValueError("a record has no length")
        offset, timestamp = self._place(cursor)
        while left:
            if not (passed := len(stream.read(min(left, RUN_BYTES)))):
                raise ValueError("it ends within a record")
            left -= passed
        message = f"it opens to {length:,} bytes with its key and headers, past the limit of {RUN_BYTES:,}"
        return Unreadable(offset, timestamp, "too_large", message)

    def _place(self, cursor: Cursor) -> tuple[int, int]:
        """A record's offset and timestamp."""
        header = self.header
        offset_delta, timestamp_delta = cursor.deltas()
        by_broker = header.attributes & LOG_APPEND_TIME
        timestamp = header.max_timestamp if by_broker else header.base_timestamp + timestamp_delta
        return header.base_offset + offset_delta, timestamp


class LegacyBatch(RecordBatch):
    """A message of format 0 or 1, which old topics may still hold. It goes by the offset of its last record."""

    def intact(self) -> bool:
        try:
            return bool(LegacyRecordBatch(self._data, self.header.magic).validate_crc())
        except CorruptRecordException:
            return False

    def runs(self) -> Iterator[Run]:
        yield Run(list(LegacyRecordBatch(self._data, self.header.magic)), len(self._data))

    def _read_header(self) -> Header:
        offset, length, crc, magic = PREFIX.unpack_from(self._data)
        return Header(offset, length, magic=magic, crc=crc)


def split_batches(data: bytes) -> Iterator[RecordBatch]:
    """The batches of a fetch, without the last if the broker cut it short."""
    start = 0
    while start + PREFIX.size <= len(data):
        _, length, _, magic = PREFIX.unpack_from(data, start)
        end = start + max(LENGTH_END + length, PREFIX.size)
        if end > len(data):
            return
        yield (LegacyBatch if magic in (0, 1) else RecordBatch)(data[start:end])
        start = end
