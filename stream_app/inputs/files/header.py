"""What a table's columns mean, or why that cannot be told."""

from collections.abc import Sequence

import polars as pl
from msgspec import structs

from stream_app.errors import BadInput
from stream_app.inputs.changes import Invalid
from stream_app.inputs.file_options import FileOptions, split
from stream_app.inputs.files.header_row import Names
from stream_app.inputs.files.sources import Table
from stream_app.inputs.layout import Layout, named
from stream_app.inputs.times import order_shown
from stream_app.settings import Input, Settings
from stream_app.settings.source import USUAL_NAMES, Fields, folded

ANNOUNCE, WEIGHTS = "\0announce", "\0weights"  # keys that we add to a row
SCORES = {"rating", "confidence", "action"}  # a table needs one of these
DIGITS_DATE = r"^(19|20)[0-9]{2}(0[1-9]|1[0-2])[0-3][0-9]\.0$"


def source_for_file(settings: Settings, options: FileOptions) -> Input:
    """A histogram is read as an announcement with counts, and weights in several columns as one list."""
    source, levels = settings.input, settings.scale.levels
    for option, columns in (("--counts", split(options.counts)), ("--confidence", weight_columns(options))):
        if columns and len(columns) != levels:
            raise BadInput(
                f"{option} names {len(columns)} columns, but the scale {settings.scale} has {levels} levels. "
                "Name one for each level, lowest first, or set --scale."
            )
    fields = source.fields
    if options.counts:
        fields = Fields(fields.item, "", ANNOUNCE + " no rating", fields.ts or "", "", ANNOUNCE, "")
    elif weight_columns(options):
        fields = structs.replace(fields, confidence=WEIGHTS)
    actions = {} if options.counts else source.actions
    return structs.replace(source, fields=fields, actions=actions, repeats="latest")


def weight_columns(options: FileOptions) -> list[str]:
    return columns if len(columns := split(options.confidence)) > 1 else []


def header_names(source: Input, scores: Sequence[str]) -> Names:
    """The names by which a header is known. Whatever can stand in for a rating, such as `scores`, counts as one."""
    names, mapped = dict.fromkeys(map(folded, scores), "rating"), source.fields.mapped
    for field, usual in USUAL_NAMES.items():
        for name in [field, *usual]:
            if field not in mapped:
                names.setdefault(folded(name), _role(field))
    return names | {folded(name): _role(field) for field, name in mapped.items() if name}


def _role(field: str) -> str:
    return "rating" if field in SCORES else field


def layout_of(table: Table, layouts: dict[tuple[str, ...], Layout], source: Input, options: FileOptions) -> Layout:
    try:
        layout = layouts[tuple(table.columns)]
    except Invalid as error:
        raise BadInput(f"In {table.name}, {error}, or the option of that name.") from None
    required = {field: source.fields.mapped.get(field) for field in ("item", "user", "rating", "ts")} | options.fields
    for field, column in required.items():
        if column and layout.fields[field] is None and not (options.counts and field != "item") and "," not in column:
            raise no_column(table, f"column {column} for the {field}", f"Check --{field} and input.fields.{field}")
    found = {field for field, column in layout.fields.items() if column}
    scored = found & SCORES or options.counts or weight_columns(options)
    for field in ["item"] * ("item" not in found) + ["rating"] * (not scored):
        fix = f"Name it with --{field}; if there is no header, give --columns user,item,rating,ts"
        raise no_column(table, f"column for the {field}", fix + "; for histograms, --counts" * (field == "rating"))
    for name in source.filter:
        if layout.others[name] is None:
            raise no_column(table, f"column {name} to filter by", "Check --where and input.filter")
    return layout


def columns_named(table: Table, names: Sequence[str], option: str) -> list[str]:
    columns = []
    for name in names:
        try:
            column = named(name, table.columns)
        except Invalid as error:
            raise BadInput(f"In {table.name}, {error}.") from None
        if column is None:
            raise no_column(table, f"column {name}", f"Check {option}")
        columns.append(column)
    return columns


def date_order_of(dates: Sequence[pl.Series]) -> str | None:
    """Whether day or month comes first, if these dates settle it."""
    orders = set()
    for column in dates:
        if column.dtype == pl.String:
            starts = column.str.extract_groups(r"^([0-9]{1,2})[/-]([0-9]{1,2})[/-]").struct.unnest().drop_nulls()
            orders |= {order_shown(int(first), int(second)) for first, second in starts.unique().rows()} - {None}
    return orders.pop() if len(orders) == 1 else None


def refuse_day_numbers(table: Table, dates: Sequence[pl.Series]) -> None:
    """A spreadsheet's days since 1900, and dates such as 20240131, would pass for seconds in 1970."""
    for column in dates:
        if column.dtype == pl.String or column.dtype.is_numeric():
            numbers = (
                column.head(1000).cast(pl.String).str.replace(",", ".").cast(pl.Float64, strict=False).drop_nulls()
            )
            if len(numbers) and numbers.is_between(30_000, 60_000).all():
                raise BadInput(
                    f"In {table.name}, times such as {numbers[0]:g} in the column {column.name} look like a "
                    "spreadsheet's day numbers. Format the column as dates and save it again."
                )
            if len(numbers) and numbers.cast(pl.String).str.contains(DIGITS_DATE).all():
                raise BadInput(
                    f"In {table.name}, times such as {numbers[0]:.0f} in the column {column.name} could be dates or "
                    'Unix times. Write dates as 2024-01-31, or go by the order of the rows with --ts "".'
                )


def no_column(table: Table, what: str, fix: str) -> BadInput:
    shown = ", ".join(column[:30] for column in table.columns[:25]) + ", ..." * (len(table.columns) > 25)
    return BadInput(f"{table.name} has no {what}; it has: {shown}. {fix}.")
