"""What a table's columns mean, or why that cannot be told."""

from collections.abc import Sequence

import polars as pl

from stream_app.errors import BadInput
from stream_app.inputs.files.header_row import Names
from stream_app.inputs.files.reading import Reading, option_for
from stream_app.inputs.files.sources import Table
from stream_app.inputs.layout import Layout
from stream_app.inputs.mapper import Mapper
from stream_app.inputs.times import order_shown
from stream_app.settings import Input
from stream_app.settings.source import USUAL_NAMES, folded

SCORES = {"rating", "confidence", "action"}  # a table needs one of these
DIGITS_DATE = r"^(19|20)[0-9]{2}(0[1-9]|1[0-2])[0-3][0-9]\.0$"


def header_names(source: Input, scores: Sequence[str]) -> Names:
    """The names by which a header is known. Whatever can stand in for a rating, such as `scores`, counts as one."""
    names = dict.fromkeys(map(folded, scores), "rating")
    mapped = source.fields.mapped
    for field, usual in USUAL_NAMES.items():
        for name in [field, *usual]:
            if field not in mapped:
                names.setdefault(folded(name), _role(field))
    return names | {folded(name): _role(field) for field, name in mapped.items() if name}


def _role(field: str) -> str:
    return "rating" if field in SCORES else field


def layout_of(table: Table, mapper: Mapper, reading: Reading) -> Layout:
    """Stops unless the table has every column that is needed or was asked for."""
    layout = mapper.layouts.of(table.columns)
    for problem in layout.ambiguous.values():
        raise BadInput(f"In {table.name}, {problem.message}, or the option of that name.")
    for field in dict.fromkeys(["item", "user", "rating", "ts", *reading.named]):
        column = mapper.source.fields.mapped.get(field, field if field in reading.named else "")
        if column and field not in layout.fields:
            fix = f"Check {option_for(field)} and input.fields.{field}"
            raise no_column(table, f"column {column} for the {field}", fix)
    no_header = "if there is no header, give --columns user,item,rating,ts"
    if "item" not in layout.fields:
        raise no_column(table, "column for the item", f"Name it with --item; {no_header}")
    if not (layout.fields.keys() & SCORES or reading.counts or reading.weights):
        raise no_column(table, "column for the rating", f"Name it with --rating; {no_header}; for histograms, --counts")
    for name in mapper.source.filter:
        if name not in layout.others:
            raise no_column(table, f"column {name} to filter by", "Check --where and input.filter")
    weight = mapper.source.weight
    if weight.field and weight.field not in layout.others and (reading.needs_weight or weight.default is None):
        raise no_column(table, f"column {weight.field} for the weight", "Check --weight and input.weight.field")
    for name in [*reading.counts, *reading.weights]:
        if name not in layout.others:
            raise no_column(table, f"column {name}", "Check --counts" if reading.counts else "Check --confidence")
    return layout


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
