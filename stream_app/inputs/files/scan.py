"""A file to a table of valid events, in file order."""

import os
import re
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar, get_args

import polars as pl
from msgspec import structs

from stream_app.errors import BadInput
from stream_app.inputs.changes import Action, Change, Invalid
from stream_app.inputs.file_options import FileOptions, split
from stream_app.inputs.files import header
from stream_app.inputs.files.columns import PlainRows, board_columns, to_count
from stream_app.inputs.files.delimited import OVERFLOW
from stream_app.inputs.files.sources import BLOCK_ROWS, Block, Documents, Table, open_source
from stream_app.inputs.formats.cloudevents import CloudEvents
from stream_app.inputs.formats.documents import json_object
from stream_app.inputs.layout import Event
from stream_app.inputs.mapping import Mapper
from stream_app.output import note
from stream_app.settings import Settings

SPREAD = -1  # the level of a confidence rating
SHOWN = 10  # bad rows named in a report
ROUNDED_ID = r"^[0-9][.,][0-9]+[Ee]\+[0-9]+$"
NOBODY = ("NULL", "null", "\\N", "NA", "N/A", "NaN", "nan", "None")  # as databases, R and pandas write a missing value
TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
ACTIONS = pl.Enum(get_args(Action))
# The table of events. A column that would hold only nulls may be left out; `column` reads either kind.
SCHEMA: dict[str, Any] = {
    "row": pl.UInt32,  # in its block, while that is being read
    "action": ACTIONS,  # null for a rating
    "item": pl.String,
    "user": pl.String,
    "id": pl.String,
    "ts": pl.Int64,
    "level": pl.Int8,
    "shares": pl.List(pl.Int16),
    "weights": pl.List(pl.Float64),
    "counts": pl.List(pl.Int64),
    "boards": pl.String,  # these two as `board_columns` gives them
    "fields": pl.String,
}
T = TypeVar("T")
R = TypeVar("R")


@dataclass
class Scan:
    """What a file holds."""

    name: str
    now: int  # stands for a missing time
    events: pl.DataFrame = field(default_factory=pl.DataFrame)
    columns: dict[str, str | None] = field(default_factory=dict)  # where each field was found
    ignored: int = 0  # events that do nothing
    bad: Counter[str] = field(default_factory=Counter)  # by reason
    examples: list[tuple[str, Invalid]] = field(default_factory=list)  # the first bad rows, by place


def column(events: pl.DataFrame, name: str) -> pl.Expr:
    return pl.col(name) if name in events.columns else pl.repeat(None, pl.len(), dtype=SCHEMA[name]).alias(name)


def is_action(events: pl.DataFrame, *actions: Action) -> pl.Expr:
    return column(events, "action").is_in(actions).fill_null("rate" in actions)


def scan(path: Path, settings: Settings, options: FileOptions) -> Scan:
    """Read a whole file. A bad row stops it, unless `--skip-bad` is given."""
    found = Scanner(settings, options, tolerant=False).scan(path)
    if total := found.bad.total():
        for place, error in found.examples:
            note(f"Skipped {place}: {error}")
        note(f"Skipped {total:,} bad {'row' if total == 1 else 'rows'} of {found.name}.")
    for doubt in doubts(found.events, options.applied_to(settings)):
        note(f"Note: {doubt}")
    return found


def doubts(events: pl.DataFrame, settings: Settings) -> Iterator[str]:
    """What is valid, but probably not what was meant. The first rows are enough to show a habit."""
    if settings.input.filter and not events.select(is_action(events, "rate", "announce").any()).item():
        yield "Nothing counts as a rating. Check the filter: --where or input.filter."
    first = events.head(BLOCK_ROWS)
    for name in ("item", "user", "id"):
        if name in first and first[name].str.contains(ROUNDED_ID).any():
            yield f"A spreadsheet seems to have rounded {name}s, as in 9.78E+12, so different ones may be equal."
    if "user" in first and len(nobody := first["user"].filter(first["user"].is_in(NOBODY))):
        yield f"The user {nobody[0]} counts as one person, with one rating an item. If it means nobody, leave it empty."
    if _ends_in_total(events):
        yield f"The last row, {events['item'][-1]}, is ranked as an item. If it is a total, remove it."
    elif _ends_in_sum(events):
        yield f"The last row, {events['item'][-1]}, is the sum of the others. If it is no item, remove it."


def _ends_in_total(events: pl.DataFrame) -> bool:
    """Whether the last row counts, and is named as a total."""
    last = events.tail(1)
    return any(TOTAL.fullmatch(item or "") for item in last.filter(is_action(last, "rate", "announce"))["item"])


def _ends_in_sum(events: pl.DataFrame, *, skipped: bool = False) -> bool:
    """Whether the last histogram adds up two or more above it. If rows were `skipped`, it may hold theirs too."""
    if "counts" not in events or events.height < 3 or (last := events["counts"][-1]) is None or not last.sum():
        return False
    beyond = [2 * count - events["counts"].list.get(level).sum() for level, count in enumerate(last)]
    return min(beyond) >= 0 if skipped else not any(beyond)


class Scanner:
    """Reads one file. If `tolerant`, it only counts bad rows, whatever is wrong with them."""

    def __init__(self, settings: Settings, options: FileOptions, *, tolerant: bool) -> None:
        settings = options.applied_to(settings)
        self._scale, self._options, self._tolerant = settings.scale, options, tolerant
        self._source = header.source_for_file(settings, options)
        self._counts, self._weights = split(options.counts), header.weight_columns(options)
        self._found = Scan("", time.time_ns() // 1000)
        self._use_date_order(self._source.date_order)

    def scan(self, path: Path) -> Scan:
        names = header.header_names(self._source, [*self._counts, *self._weights])
        with open_source(path, names, split(self._options.columns)) as source:
            self._found.name = source.name
            parts = list(self._documents(source) if isinstance(source, Documents) else self._table(source))
        empty = pl.DataFrame(schema={name: SCHEMA[name] for name in ("item", "level")})
        events = pl.concat([empty, *parts], how="diagonal", rechunk=False)
        if _ends_in_total(events) and _ends_in_sum(events, skipped=bool(self._found.bad)):
            note(f"Note: The last row, {events['item'][-1]}, is left out as the sum of the others.")
            events = events[:-1]
        self._found.events = events
        return self._found

    def _use_date_order(self, date_order: Any) -> None:
        self._mapper = Mapper(structs.replace(self._source, date_order=date_order), self._scale)
        self._mapper.start(self._found.now)
        self._cloudevents = CloudEvents(self._mapper, None) if self._source.format == "cloudevents" else None

    def _documents(self, documents: Documents) -> Iterator[pl.DataFrame]:
        numbered = iter(documents)
        unseen = {field: name for field, name in self._source.fields.mapped.items() if name and field in ("user", "ts")}
        while block := list(islice(numbered, BLOCK_ROWS)):
            events = self._one_by_one(block, json_object, lambda number: f"{documents.unit} {number}").drop("row")
            unseen = {field: name for field, name in unseen.items() if field not in events}
            yield events
        for layout in self._mapper.layouts.values():
            self._found.columns |= {field: key for field, key in layout.fields.items() if key}
        if unseen and not self._tolerant:
            which, name = unseen.popitem()
            raise BadInput(f"No event in {documents.name} has {name}. Check --{which} and input.fields.{which}.")
        rated = [layout for layout in self._mapper.layouts.values() if layout.fields["rating"] and not self._tolerant]
        for name, holds in self._mapper.conditions.items():  # a misspelt one would retract every rating
            if rated and not holds(None) and not any(layout.others[name] for layout in rated):
                raise BadInput(f"No event in {documents.name} has {name} to filter by. Check --where and input.filter.")

    def _table(self, table: Table) -> Iterator[pl.DataFrame]:
        layout = header.layout_of(table, self._mapper.layouts, self._source, self._options)
        self._found.columns = layout.fields
        self._counts = header.columns_named(table, self._counts, "--counts")
        self._weights = header.columns_named(table, self._weights, "--confidence")
        confidence = [name for name in [layout.fields["confidence"], *self._weights] if name]
        wanted = [*layout.fields.values(), *layout.others.values(), *self._counts, *self._weights]
        blocks: Iterator[Block] = table.blocks([name for name in dict.fromkeys(wanted) if name])
        first = list(islice(blocks, 1))
        timed = [
            layout.fields["ts"],
            *(layout.others.get(name) for name, is_time in self._mapper.templates.slots if is_time),
        ]
        dates = [block.frame[name] for block in first for name in timed if name]
        header.refuse_day_numbers(table, dates)
        self._use_date_order(self._source.date_order or header.date_order_of(dates))

        rows = PlainRows(self._mapper, layout, self._counts, confidence)
        for block, (events, plain) in _ahead(lambda block: rows.read(block.frame), chain(first, blocks)):
            if not plain.all():
                rest = block.frame.with_row_index("\0row").filter(~plain).iter_rows(named=True)
                others = self._one_by_one(((row.pop("\0row"), row) for row in rest), from_table, block.place)
                events = pl.concat([events.with_row_index("row").filter(plain), others], how="diagonal")
                events = events.sort("row").drop("row")
            yield events

    def _one_by_one(
        self, rows: Iterable[tuple[int, T]], read: Callable[[T], Event | None], place: Callable[[int], str]
    ) -> pl.DataFrame:
        """Put each row through the mapper, as the worker does with a record."""
        events = []
        for number, row in rows:
            try:
                if (event := read(row)) is not None and (values := self._event(number, event)):
                    events.append(values)
            except Invalid as error:
                self._reject(partial(place, number), error)
        self._mapper.boards_skipped.clear()
        columns = zip(SCHEMA.items(), zip(*events, strict=True) if events else [()] * len(SCHEMA), strict=True)
        kept = [
            (name, kind, cells) for (name, kind), cells in columns if name == "row" or cells.count(None) < len(cells)
        ]
        return pl.DataFrame([pl.Series(name, cells, kind) for name, kind, cells in kept])

    def _event(self, number: int, event: Event) -> tuple[object, ...] | None:
        """A row of SCHEMA, or None if the event does nothing."""
        mapper, now = self._mapper, self._found.now
        if self._counts:
            event[header.ANNOUNCE] = "announce"
        if self._weights and any(event.get(name) is not None for name in self._weights):
            event[header.WEIGHTS] = [event.get(name) or 0 for name in self._weights]
        change: Change | None
        if self._cloudevents and "specversion" in event:
            change = self._cloudevents.structured(event, number, now)
        else:
            change = mapper.change(event, number, now)
        if change is None:
            self._found.ignored += 1
            return None
        action, level, shares, weights, counts = change.action, change.score, None, None, None
        if action == "rate" and (given := mapper.confidence) is not None:
            weights = mapper.scores.weights(given)
            if isinstance(level, tuple):
                level, shares = SPREAD, level
        if self._counts:
            if all(event.get(name) is None for name in self._counts):
                raise Invalid("missing_field", "there are no counts; check --counts")
            counts = [to_count(event.get(name)) for name in self._counts]
        boarded = mapper.templates.slots and action in ("rate", "announce")
        boards, fields = board_columns(mapper.templates, mapper.values) if boarded else (None, None)
        ts = None if change.ts == now else change.ts
        who = (change.item or None, change.user, change.id)
        kind = (None, level) if action == "rate" else (action, None)
        return (number, kind[0], *who, ts, kind[1], shares, weights, counts, boards, fields)

    def _reject(self, place: Callable[[], str], error: Invalid) -> None:
        found = self._found
        # Skipping what is ambiguous would drop good rows by the thousand.
        if not self._tolerant and (error.reason == "ambiguous" or not self._options.skip_bad):
            fix = "" if error.reason == "ambiguous" else " Or leave out bad rows with --skip-bad."
            raise BadInput(f"{found.name}, {place()}: {for_files(str(error))}.{fix}")
        found.bad[error.reason] += 1
        if len(found.examples) < SHOWN:
            found.examples.append((place(), Invalid(error.reason, for_files(str(error)))))


def from_table(row: Event) -> Event | None:
    if row.pop(OVERFLOW, None) is not None:
        raise Invalid("malformed", "the row has more values than there are columns; quote any that hold the separator")
    return row if any(value is not None for value in row.values()) else None


def for_files(message: str) -> str:
    """Name the options that stand for the settings."""
    message = re.sub(r"(?:scale\.(?=labels)|input\.(?=unrated)|input\.fields\.)(\w+)(?: =)?", r"--\1", message)
    return message.replace("check scale", "check --scale").replace("; check input.format", "")


def _ahead(work: Callable[[T], R], tasks: Iterable[T]) -> Iterator[tuple[T, R]]:
    """Each task with its result, in order, with a few under way on other threads."""
    threads = min(os.cpu_count() or 1, 8)
    with ThreadPoolExecutor(threads) as pool:
        running: deque[tuple[T, Future[R]]] = deque()
        for task in tasks:
            running.append((task, pool.submit(work, task)))
            if len(running) > threads:
                done, result = running.popleft()
                yield done, result.result()
        for done, result in running:
            yield done, result.result()
