"""A file to the table of changes, in file order."""

import os
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

import polars as pl
from msgspec import structs

from stream_app.changes import SCHEMA, tally
from stream_app.errors import BadInput
from stream_app.inputs.files import header
from stream_app.inputs.files.batches import Batch, Unread, document_batches, table_batches
from stream_app.inputs.files.doubts import doubts, ends_in_sum, ends_in_total
from stream_app.inputs.files.extras import confidence_in, counts_in, given_columns
from stream_app.inputs.files.reading import Reading, for_files, option_for
from stream_app.inputs.files.sources import Documents, Origin, Progress, Table, no_progress, open_source
from stream_app.inputs.formats import cloudevents
from stream_app.inputs.mapper import Mapper
from stream_app.inputs.problems import Problem
from stream_app.inputs.raw import RawEvents, from_objects
from stream_app.settings import Settings

SHOWN = 10  # bad rows named in a report
VERDICT = ("outcome", "reason", "message", "boards_skipped")  # columns that are only tallied
T = TypeVar("T")
R = TypeVar("R")


@dataclass
class Scan:
    """What a file holds."""

    name: str
    now: int  # stands for a missing time
    # The rows that have an action. `item` and `level` are always there; `extras` describes the further columns.
    changes: pl.DataFrame = field(default_factory=pl.DataFrame)
    tallies: Counter[str] = field(default_factory=Counter)  # of all rows
    columns: dict[str, str] = field(default_factory=dict)  # where each field was found
    bad_rows: list[tuple[str, Problem]] = field(default_factory=list)  # the first, by place
    doubts: list[str] = field(default_factory=list)


class Scanner:
    """Reads whole files. A bad row stops it unless `skip_bad` is set; if `tolerant`, no row does.

    `as_given` adds the columns that are needed to send the events or to study their weights.
    """

    def __init__(self, settings: Settings, reading: Reading, *, as_given: bool = False, tolerant: bool = False) -> None:
        self._source = reading.source(settings)
        self._scale = settings.scale
        self._reading = reading
        self._by_level = [*reading.counts, *reading.weights]
        self._as_given = as_given
        self._tolerant = tolerant

    def scan(self, origin: Origin, progress: Progress = no_progress) -> Scan:
        names = header.header_names(self._source, self._by_level)
        found = Scan("", time.time_ns() // 1000)
        for path in [origin] if isinstance(origin, Path) else origin:
            with open_source(path, names, self._reading.columns, progress) as source:
                found.name = source.name
                if isinstance(source, Documents):
                    self._read_documents(source, found)
                else:
                    self._read_table(source, found)
        if ends_in_total(found.changes) and ends_in_sum(found.changes, skipped=bool(found.bad_rows)):
            found.doubts.append(f"The last row, {found.changes['item'][-1]}, is left out as the sum of the others.")
            found.changes = found.changes[:-1]
        found.doubts += doubts(found.changes, self._source)
        return found

    def _read_table(self, table: Table, found: Scan) -> None:
        """The first batch tells how the table writes its dates."""
        mapper = Mapper(self._source, self._scale, self._by_level)
        layout = header.layout_of(table, mapper, self._reading)
        found.columns |= layout.fields
        batches = table_batches(table, layout)
        first = list(islice(batches, 1))
        dates = [column for read in first for column in _dates(read().events, mapper)]
        header.refuse_day_numbers(table, dates)
        source = structs.replace(self._source, date_order=self._source.date_order or header.date_order_of(dates))
        self._read(chain(first, batches), Mapper(source, self._scale, self._by_level), found)

    def _read_documents(self, documents: Documents, found: Scan) -> None:
        """With no header to check the settings against, a misspelt key shows only at the end."""
        mapper = Mapper(self._source, self._scale, self._by_level)
        read = cloudevents.from_documents if self._source.format == "cloudevents" else from_objects
        others = self._read(document_batches(documents, mapper.layouts, read), mapper, found)
        if self._tolerant:
            return
        for name, key in self._source.fields.mapped.items():
            required = name in ("user", "ts") or (name == "review_id" and name in self._reading.named)
            if key and required and name not in found.changes:
                raise BadInput(f"No event in {found.name} has {key}. Check {option_for(name)} and input.fields.{name}.")
        if self._reading.needs_weight and (weight := self._source.weight.field) not in others:
            raise BadInput(f"No rating in {found.name} has {weight}. Check --weight.")
        for name, holds in mapper.conditions.items():
            if "rating" in found.columns and name not in others and not holds(None):
                raise BadInput(f"No event in {found.name} has {name} to filter by. Check --where and input.filter.")

    def _read(self, batches: Iterable[Unread], mapper: Mapper, found: Scan) -> set[str]:
        """Fill in what is `found`. Returns the filters' and templates' names that any event with a rating has."""
        parts = [pl.DataFrame(schema={name: SCHEMA[name] for name in ("action", "item", "level")}), found.changes]
        others: set[str] = set()
        for batch, changes in _ahead(lambda read: self._changes(read(), mapper, found.now), batches):
            found.tallies += tally(changes)
            found.columns |= batch.events.found
            others.update(*(layout.others for layout in batch.events.layouts.values if "rating" in layout.fields))
            if "reason" in changes:
                self._note_bad_rows(batch, changes, found)
            parts.append(changes.drop(VERDICT, strict=False).drop_nulls("action"))
        changes = pl.concat(parts, how="diagonal", rechunk=False)
        # To filter by a mask in other chunks than a column's, Polars would copy that column.
        found.changes = changes.replace_column(0, changes["action"].rechunk())
        return others

    def _changes(self, batch: Batch, mapper: Mapper, now: int) -> tuple[Batch, pl.DataFrame]:
        events = batch.events
        extras = []
        if self._reading.counts:  # a histogram is an announcement with counts
            counts, problems = counts_in(events, self._reading.counts, mapper.passes_filter(events))
            events.fields["action"] = pl.repeat("announce", len(events), eager=True)
            events.problems = problems | events.problems
            extras.append(counts)
        elif self._reading.weights:
            events.fields["confidence"] = confidence_in(events, self._reading.weights)
        changes = mapper.changes(events, now, now)
        if self._as_given:
            extras += given_columns(events, mapper, changes["action"])
        return batch, changes.hstack(extras)

    def _note_bad_rows(self, batch: Batch, changes: pl.DataFrame, found: Scan) -> None:
        bad = changes.select("reason", "message").with_row_index().drop_nulls()
        if not self._tolerant:
            # Skipping what is ambiguous would drop good rows by the thousand.
            fatal = bad.filter(reason="ambiguous") if self._reading.skip_bad else bad
            for row, reason, message in fatal.head(1).rows():
                fix = "" if reason == "ambiguous" else " Or leave out bad rows with --skip-bad."
                raise BadInput(f"{found.name}, {batch.place(row)}: {for_files(message)}.{fix}")
        for row, reason, message in bad.head(SHOWN - len(found.bad_rows)).rows():
            found.bad_rows.append((batch.place(row), Problem(reason, for_files(message))))


def _dates(events: RawEvents, mapper: Mapper) -> list[pl.Series]:
    columns = [events.column("ts"), *(events.other(slot.field) for slot in mapper.templates.slots if slot.is_time)]
    return [column for column in columns if isinstance(column, pl.Series)]


def _ahead(work: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
    """Each task's result, in order, with a few under way on other threads."""
    threads = min(os.cpu_count() or 1, 8)
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[R]] = deque()
        for task in tasks:
            running.append(pool.submit(work, task))
            if len(running) > threads:
                yield running.popleft().result()
        for result in running:
            yield result.result()
