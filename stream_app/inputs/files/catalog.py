"""A catalogue in files, or in a frame, to the table of products."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import polars as pl
from msgspec import structs

from stream_app.errors import BadInput
from stream_app.inputs.catalog import OTHER_ITEM_NAMES, TITLE_NAMES, CatalogMapper
from stream_app.inputs.files.bad_rows import SHOWN
from stream_app.inputs.files.batches import Batch, batches_of, table_layout
from stream_app.inputs.files.catalog_doubts import board_doubts
from stream_app.inputs.files.delimited import Delimited
from stream_app.inputs.files.doubts import Routine
from stream_app.inputs.files.header import no_column
from stream_app.inputs.files.header_row import Names
from stream_app.inputs.files.json_files import Documents
from stream_app.inputs.files.records import RECORD, WithRecords, records_of
from stream_app.inputs.files.sources import Opener, Origin, Progress, Source, no_progress
from stream_app.inputs.files.tables import Table
from stream_app.inputs.files.text import NoTable
from stream_app.inputs.problems import Problem
from stream_app.inputs.raw import RawEvents
from stream_app.settings import Settings
from stream_app.settings.source import FROM_CATALOG, USUAL_NAMES, fields_in, folded

PRODUCTS = {"item": pl.String, "parent": pl.String, "listed": pl.Boolean, "title": pl.String, "boards": pl.String}
ITEM_NAMES = ("item", *USUAL_NAMES["item"], *OTHER_ITEM_NAMES)
NAME_COLUMNS = "If it has no header, name its columns with --catalog-columns, as in item,title,genres"


@dataclass(frozen=True)
class CatalogReading:
    """How a catalogue is to be read, beyond what the settings say."""

    columns: tuple[str, ...] = ()  # of a table with no header
    board: str | None = None  # the one that is wanted, which may suggest a template
    skip_bad: bool = False
    with_records: bool = False  # whether to add a column with each row whole, as JSON


@dataclass
class CatalogFile:
    name: str
    settings: Settings  # with the template that the wanted board suggested, if any
    products: pl.DataFrame  # each item's last row, as `CatalogMapper` describes it
    rows: int = 0
    columns: dict[str, str] = field(default_factory=dict)  # where each field was found
    bad_rows: list[tuple[str, Problem]] = field(default_factory=list)  # the first, by place
    rejected: list[str] = field(default_factory=list)  # each bad row's reason
    doubts: list[str] = field(default_factory=list)

    def suggested(self, settings: Settings) -> Settings:
        """These settings with the boards that this file was read for."""
        source = structs.replace(settings.input, boards=self.settings.input.boards)
        return structs.replace(settings, input=source, catalog=self.settings.catalog)

    @property
    def layout(self) -> str:
        used = ", ".join(f"{name} from {column}" for name, column in self.columns.items())
        return f"{self.name}: {used or 'no field found'}."


def read_catalog(
    origin: Origin, settings: Settings, reading: CatalogReading, progress: Progress = no_progress
) -> CatalogFile:
    found = CatalogFile("", settings, pl.DataFrame(schema=PRODUCTS))
    opener = Opener(_header_names(settings), reading.columns, progress)
    try:
        opener.read(origin, lambda source: _read(source, found, reading))
    except NoTable as error:
        raise BadInput(str(error).replace("--columns", "--catalog-columns")) from None
    if found.products.is_empty() and not found.rejected:
        raise BadInput(f"{found.name} lists no product, so every board would be empty. Check --catalog.")
    found.products = found.products.unique("item", keep="last", maintain_order=True)
    found.doubts += [*opener.notes, *board_doubts(found.products)]
    return found


def _header_names(settings: Settings) -> Names:
    fields = settings.catalog.fields
    items = (fields_in(fields.item) or [fields.item]) if fields.item else ITEM_NAMES
    known = dict.fromkeys(map(folded, TITLE_NAMES), "title")
    known |= {folded(spelling): "item" for name in items for spelling in (name, name.partition(".")[0])}
    return Names(lambda cell: known.get(folded(cell)), {"item"})


def _read(source: Source, found: CatalogFile, reading: CatalogReading) -> None:
    """Add one file to what is `found`."""
    found.name = f"{found.name} and {source.name}" if found.name else source.name
    _add_suggested_template(found, reading.board, source.columns)
    mapper = CatalogMapper(found.settings, more=[RECORD] * reading.with_records)
    if not isinstance(source, Documents):
        _check_columns(source, mapper)
        source = WithRecords(source) if reading.with_records else source
    parts = [found.products]
    given: set[str] = set()
    for read in batches_of(source, mapper.layouts):
        batch = read()
        found.rows += len(batch.events)
        found.columns |= mapper.found_in(batch.events)
        given.update(_given(batch.events))
        parts.append(_good_products(batch, mapper, found, reading, source.name))
    found.products = pl.concat(parts, how="diagonal")
    if isinstance(source, Documents):  # which has no header to check the settings against
        lacking = [name for name in mapper.named if name not in given]
        found.doubts += [f"No product in {source.name} has {name}. Check its spelling." for name in lacking]


def _add_suggested_template(found: CatalogFile, board: str | None, columns: Sequence[str]) -> None:
    """The board genre:Comedy needs no template where a column is called genre or genres."""
    settings = found.settings
    kind, colon, _ = (board or "").partition(":")
    if not colon or any(template.startswith((f"{kind}:", "{")) for template in settings.input.boards):
        return
    singular = folded(kind)
    spellings = {singular, f"{singular}s", f"{singular}es", f"{singular.removesuffix('y')}ies"}
    matching = [column for column in columns if folded(column) in spellings]
    if len(matching) != 1 or set(matching[0]) & set("{}:![]"):
        return
    template = f"{kind}:{{{FROM_CATALOG}{matching[0]}}}"
    split = {matching[0]: "|"} | settings.catalog.split
    found.settings = structs.replace(
        settings,
        input=structs.replace(settings.input, boards=(*settings.input.boards, template)),
        catalog=structs.replace(settings.catalog, split=split),
    )
    note = f"Boards are filled from the template {template}, with lists split at {split[matching[0]]}."
    found.doubts.append(Routine(note))


def _check_columns(table: Table, mapper: CatalogMapper) -> None:
    if isinstance(table, Delimited) and table.lacks_header:
        raise BadInput(f"{table.name} has no column for the item that we know of. {NAME_COLUMNS}.")
    layout = table_layout(table, mapper.layouts)
    for problem in layout.ambiguous.values():
        raise BadInput(f"In {table.name}, {_for_files(problem).message}.")
    for name in mapper.named:
        if name not in layout.others:
            raise no_column(table, f"column {name}", "Check the --catalog options, [catalog] and input.boards")
    if not (mapper.has_item_template or "item" in layout.fields or layout.others.keys() & OTHER_ITEM_NAMES):
        raise no_column(table, "column for the item", f"Name it with --catalog-item. {NAME_COLUMNS}")


def _given(events: RawEvents) -> Iterator[str]:
    """A path counts once it leads to a value."""
    for name, values in events.others.items():
        if "." not in name or any(value is not None for value in values):
            yield name


def _good_products(
    batch: Batch, mapper: CatalogMapper, found: CatalogFile, reading: CatalogReading, file: str
) -> pl.DataFrame:
    products, problems = mapper.products(batch.events)
    if reading.with_records:
        products = products.with_columns(records_of(batch.events))
    for row in sorted(problems):
        problem = _for_files(problems[row])
        if problem.reason == "ambiguous" or not reading.skip_bad:
            skip = "" if problem.reason == "ambiguous" else " Or leave out bad rows with --skip-bad."
            raise BadInput(f"{file}, {batch.place(row)}: {problem.message}.{skip}")
        found.rejected.append(problem.reason)
        if len(found.bad_rows) < SHOWN:
            found.bad_rows.append((f"{file}, {batch.place(row)}", problem))
    return products.filter(~pl.int_range(pl.len()).is_in(list(problems)))


def _for_files(problem: Problem) -> Problem:
    message = problem.message.replace("input.fields.", "--catalog-").replace("catalog.fields.", "--catalog-")
    return Problem(problem.reason, message.replace("; check input.format", ""))
