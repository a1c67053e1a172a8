"""What a file's first batch shows of how it writes its dates."""

import polars as pl

from stream_app.errors import BadInput
from stream_app.inputs.layout import EARLIER_TS
from stream_app.inputs.mapper import Mapper
from stream_app.inputs.raw import RawEvents
from stream_app.inputs.time_spellings import order_shown

DAY_OR_MONTH = r"^([0-9]{1,2})[/-]([0-9]{1,2})[/-]"
DIGITS_DATE = r"^(19|20)[0-9]{2}(0[1-9]|1[0-2])[0-3][0-9]\.0$"


def date_columns(events: RawEvents, mapper: Mapper) -> list[pl.Series]:
    """Each column of times that holds text or numbers, under the name that the file gives it."""
    others = [EARLIER_TS, *(slot.field for slot in mapper.templates.slots if slot.is_time)]
    columns = {events.found.get("ts", "ts"): events.column("ts")} | {name: events.other(name) for name in others}
    series = [
        column.rename(name) if isinstance(column, pl.Series) else pl.Series(name, map(str, column), pl.String)
        for name, column in columns.items()
    ]
    return [column for column in series if column.dtype == pl.String or column.dtype.is_numeric()]


def date_order_of(dates: list[pl.Series]) -> str | None:
    """Whether day or month comes first, if these dates settle it."""
    orders = set()
    for column in dates:
        if column.dtype == pl.String:
            starts = column.filter(column.str.contains(DAY_OR_MONTH)).str.extract_groups(DAY_OR_MONTH).struct.unnest()
            orders |= {order_shown(int(first), int(second)) for first, second in starts.unique().rows()} - {None}
    return orders.pop() if len(orders) == 1 else None


def refuse_day_numbers(file: str, dates: list[pl.Series]) -> None:
    """A spreadsheet's days since 1900, and dates such as 20240131, would pass for seconds in 1970."""
    for column in dates:
        numbers = column.head(1000).cast(pl.String).str.replace(",", ".").cast(pl.Float64, strict=False).drop_nulls()
        if len(numbers) and numbers.is_between(30_000, 60_000).all():
            raise BadInput(
                f"In {file}, times such as {numbers[0]:g} in the column {column.name} look like a "
                "spreadsheet's day numbers. Format the column as dates and save it again."
            )
        if len(numbers) and numbers.cast(pl.String).str.contains(DIGITS_DATE).all():
            raise BadInput(
                f"In {file}, times such as {numbers[0]:.0f} in the column {column.name} could be dates or "
                'Unix times. Write dates as 2024-01-31, or go by the order of the rows with --ts "".'
            )
