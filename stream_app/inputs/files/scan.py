"""Files, or a frame, to the table of changes, in their order."""

import os
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain, islice

import polars as pl
from msgspec import structs

from stream_app.changes import SCHEMA, tally
from stream_app.errors import BadInput
from stream_app.inputs.files import dates, header
from stream_app.inputs.files.bad_rows import BadRows
from stream_app.inputs.files.batches import Batch, Unread, batches_of
from stream_app.inputs.files.doubts import (
    doubts,
    ends_in_sum,
    ends_in_total,
    id_is_the_items,
    lookalikes,
    unread_columns,
)
from stream_app.inputs.files.extras import confidence_in, counts_in, given_columns
from stream_app.inputs.files.json_files import Documents
from stream_app.inputs.files.reading import Reading, option_for
from stream_app.inputs.files.sources import Opener, Origin, Progress, Source, no_progress
from stream_app.inputs.files.tables import Survey, matches
from stream_app.inputs.formats import cloudevents
from stream_app.inputs.mapper import Mapper
from stream_app.inputs.problems import Problem
from stream_app.inputs.raw import RawEvents, from_objects
from stream_app.settings import Settings
from stream_app.settings.source import folded

VERDICT = ("outcome", "reason", "message", "boards_skipped")  # columns that are only tallied
USERS_COMPARED = 20_000  # rows whose users are searched for lookalikes


@dataclass
class Scan:
    """What one or more files hold."""

    name: str
    now: int  # stands for a missing time
    # The rows that have an action. `item` and `level` are always there; `extras` describes the further columns.
    changes: pl.DataFrame = field(default_factory=pl.DataFrame)
    tallies: Counter[str] = field(default_factory=Counter)  # of all rows
    columns: dict[str, str] = field(default_factory=dict)  # where each field was found
    layouts: list[str] = field(default_factory=list)  # the same in words, with what was assumed: a line for like files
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
        self._date_order: str | None = None

    def scan(self, origin: Origin, progress: Progress = no_progress) -> Scan:
        found = Scan("", time.time_ns() // 1000)
        found.changes = pl.DataFrame(schema={name: SCHEMA[name] for name in ("action", "item", "level")})
        bad = BadRows(self._scale, skip=self._reading.skip_bad, tolerant=self._tolerant)
        names = header.header_names(self._source, self._by_level, self._reading.wide)
        opener = Opener(names, self._reading.columns, progress)
        files: list[str] = []
        by_layout: dict[str, list[str]] = {}

        def read(source: Source) -> None:
            files.append(source.name)
            columns = self._read(source, found, bad, several=len(files) > 1)
            found.columns |= columns
            layout = header.described(columns, self._reading, blend=self._source.repeats == "blend")
            by_layout.setdefault(layout, []).append(source.name)

        opener.read(origin, read)
        found.name = _named(files)
        found.layouts = [f"{_named(alike)}: {layout}." for layout, alike in by_layout.items()]
        found.bad_rows = bad.first
        found.doubts += opener.notes + bad.conclude(found.changes)
        # To filter by a mask in other chunks than a column's, Polars would copy that column.
        found.changes = found.changes.replace_column(0, found.changes["action"].rechunk())
        self._judge_whole(found)
        return found

    def _read(self, source: Source, found: Scan, bad: BadRows, *, several: bool) -> dict[str, str]:
        """Add one file to what is `found`. Returns where its fields lie."""
        mapper = Mapper(self._source, self._scale, self._by_level)
        if self._reading.wide:
            source = _as_survey(source, self._reading.wide, self._source.fields.mapped.values())
        columns = {"item": self._source.fields.item or ""} if self._source.fields.item_parts else {}
        if not isinstance(source, Documents):
            columns |= header.check_columns(source, mapper, self._reading).fields
        events_in = cloudevents.from_documents if self._source.format == "cloudevents" else from_objects
        batches = batches_of(source, mapper.layouts, events_in)
        first = [read() for read in islice(batches, 1)]
        if first:
            mapper = self._for_dates_of(first[0].events, mapper, source.name)
        unread: Iterable[Unread] = chain([lambda: first[0]] * len(first), batches)

        parts = []
        given: set[str] = set()
        for batch, changes in _ahead(lambda read: self._changes(read(), mapper, found.now), unread):
            found.tallies += tally(changes)
            columns |= batch.events.found
            given |= _others_given(batch.events)
            bad.note(batch, changes, source.name, several=several)
            parts.append(changes.drop(VERDICT, strict=False).drop_nulls("action"))
        found.changes = pl.concat([found.changes, *parts], how="diagonal", rechunk=False)
        if isinstance(source, Documents) and not self._tolerant:
            self._check_keys(source.name, {name for part in parts for name in part.columns})
        if "rating" in columns and parts:
            found.doubts += self._check_others(source.name, given, mapper)
            found.doubts += unread_columns(source.columns, columns, self._source)
        return columns

    def _for_dates_of(self, events: RawEvents, mapper: Mapper, file: str) -> Mapper:
        """The first batch tells how a file writes its dates. Failing that, an earlier file does."""
        columns = dates.date_columns(events, mapper)
        dates.refuse_day_numbers(file, columns)
        self._date_order = self._source.date_order or dates.date_order_of(columns) or self._date_order
        return Mapper(structs.replace(self._source, date_order=self._date_order), self._scale, self._by_level)

    def _check_keys(self, file: str, filled: set[str]) -> None:
        """With no header to check the settings against, a misspelt key shows only at the end."""
        for name, key in self._source.fields.mapped.items():
            required = name in ("user", "ts") or (name == "review_id" and name in self._reading.named)
            if key and required and name not in filled:
                raise BadInput(f"No event in {file} has {key}. Check {option_for(name)} and input.fields.{name}.")

    def _check_others(self, file: str, given: set[str], mapper: Mapper) -> list[str]:
        """The same for the filter, which would retract every rating, and the weight. Returns doubts about boards."""
        if not self._tolerant:
            if self._reading.needs_weight and (weight := self._source.weight.field) not in given:
                raise BadInput(f"No rating in {file} has {weight}. Check --weight.")
            for name, holds in mapper.filter.conditions.items():
                if name not in given and not holds(None):
                    raise BadInput(f"No event in {file} has {name} to filter by. Check --where and input.filter.")
        lacking = [name for name in mapper.templates.fields if name not in given]
        return [f"No rating in {file} has {name}, so none counts on a board that it names." for name in lacking]

    def _judge_whole(self, found: Scan) -> None:
        if self._source.fields.id is None and "id" not in self._reading.columns and id_is_the_items(found.changes):
            fault = (
                f"In {found.name}, the column {found.columns['id']} seems to be the item's id and not the rating's: no "
                "item has two, and most rows would give way to a later one. To count every row, give "
                f'--id "". If they are edits, give --id "{found.columns["id"]}".'
            )
            if not self._tolerant:
                raise BadInput(fault)
            found.doubts.append(fault)
        if ends_in_total(found.changes) and ends_in_sum(found.changes, skipped=bool(found.bad_rows)):
            found.doubts.append(f"The last row, {found.changes['item'][-1]}, is left out as the sum of the others.")
            found.changes = found.changes[:-1]
        found.doubts += doubts(found.changes, self._source)
        if "user" in found.changes:  # a dry run prints no user's id
            found.doubts += lookalikes(found.changes["user"].head(USERS_COMPARED), "user", named=not self._tolerant)

    def _changes(self, batch: Batch, mapper: Mapper, now: int) -> tuple[Batch, pl.DataFrame]:
        events = batch.events
        extras = []
        if self._reading.counts:  # a histogram is an announcement with counts
            counts, problems = counts_in(events, self._reading.counts, mapper.filter.passes(events))
            events.fields["action"] = pl.repeat("announce", len(events), eager=True)
            events.problems = problems | events.problems
            extras.append(counts)
        elif self._reading.weights:
            events.fields["confidence"] = confidence_in(events, self._reading.weights)
        changes = mapper.changes(events, now, now)
        if self._as_given:
            extras += given_columns(events, mapper, changes["action"])
        return batch, changes.hstack(extras)


def _as_survey(source: Source, pattern: str, taken: Iterable[str]) -> Survey:
    if isinstance(source, Documents):
        raise BadInput(f"--wide reads a table, but {source.name} is JSON. Export it as CSV.")
    others = {"", *map(folded, taken)}
    items = [name for name in source.columns if matches(name, pattern) and folded(name) not in others]
    return Survey(source, pattern, items)


def _others_given(events: RawEvents) -> set[str]:
    """The filters' and templates' names that an event with a rating has. A path counts once it leads to a value."""
    names = {name for layout in events.layouts.values if "rating" in layout.fields for name in layout.others}
    return {name for name in names if "." not in name or any(value is not None for value in events.other(name))}


def _named(files: list[str]) -> str:
    return " and ".join(files) if len(files) <= 2 else f"{files[0]} and {len(files) - 1:,} more"


def _ahead[T, R](work: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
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
