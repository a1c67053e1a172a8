"""What a table's columns mean, or why that cannot be told."""

from collections.abc import Mapping, Sequence

from stream_app.errors import BadInput
from stream_app.inputs.files.batches import table_layout
from stream_app.inputs.files.delimited import Delimited
from stream_app.inputs.files.header_row import Names
from stream_app.inputs.files.reading import Reading, option_for
from stream_app.inputs.files.tables import Table, matches
from stream_app.inputs.layout import Layout
from stream_app.inputs.mapper import Mapper
from stream_app.settings import Input
from stream_app.settings.source import USUAL_NAMES, folded

SCORES = {"rating", "confidence", "action"}  # a table needs one of these
LISTED = 200  # columns that a message lists


def header_names(source: Input, scores: Sequence[str] = (), wide: str | None = None) -> Names:
    """The names by which a header is known. Whatever can stand in for a rating, such as `scores`, counts as one."""
    mapped = source.fields.mapped
    given = [(field, name) for field in USUAL_NAMES if field not in mapped for name in (field, *USUAL_NAMES[field])]
    given += [("rating", name) for name in scores]
    given += [(field, name) for field, name in mapped.items() if name]
    given += [("item", name) for name in source.fields.item_parts]
    # A path's first step is enough, as it may lead into a column.
    fields = {
        folded(spelling): "rating" if field in SCORES else field
        for field, name in given
        for spelling in (name, name.partition(".")[0])
    }
    if wide:
        return Names(lambda cell: "answer" if cell and matches(cell, wide) else fields.get(folded(cell)), {"answer"})
    return Names(lambda cell: fields.get(folded(cell)), {"item", "rating"})


def check_columns(table: Table, mapper: Mapper, reading: Reading) -> Layout:
    """Stops unless the table has every column that is needed or was asked for."""
    layout = table_layout(table, mapper.layouts)
    source = mapper.source
    if isinstance(table, Delimited) and table.lacks_header:
        raise _no_header(table)
    for problem in layout.ambiguous.values():
        raise BadInput(f"In {table.name}, {problem.message}, or the option of that name.")
    for field in dict.fromkeys(["item", "user", "rating", "ts", *reading.named]):
        column = source.fields.mapped.get(field, field if field in reading.named else "")
        if column and field not in layout.fields and not (field == "item" and source.fields.item_parts):
            fix = f"Check {option_for(field)} and input.fields.{field}"
            raise no_column(table, f"column {column} for the {field}", fix)
    if "item" not in layout.fields and not source.fields.item_parts:
        raise no_column(table, "column for the item", "Name it with --item; for a column for each item, give --wide")
    if not (layout.fields.keys() & SCORES or reading.counts or reading.weights):
        raise no_column(table, "column for the rating", "Name it with --rating; for histograms, give --counts")
    needed = dict.fromkeys(source.fields.item_parts, (" for the item", "--item and input.fields.item"))
    needed |= dict.fromkeys(source.filter, (" to filter by", "--where and input.filter"))
    needed |= dict.fromkeys(reading.counts, ("", "--counts"))
    needed |= dict.fromkeys(reading.weights, ("", "--confidence"))
    if source.weight.field and (reading.needs_weight or source.weight.default is None):
        needed[source.weight.field] = (" for the weight", "--weight and input.weight.field")
    for name, (purpose, options) in needed.items():
        if name not in layout.others:
            raise no_column(table, f"column {name}{purpose}", f"Check {options}")
    return layout


def no_column(table: Table, what: str, fix: str) -> BadInput:
    shown = [column for column in table.columns if column]
    listed = ", ".join(shown[:LISTED]) + ", ..." * (len(shown) > LISTED)
    return BadInput(f"{table.name} has no {what}; it has: {listed}. {fix}.")


def _no_header(table: Delimited) -> BadInput:
    """Users and items look alike, so this suggests no order. It shows what tells them apart."""
    numbers = table.columns[:LISTED]
    rows = next(table.blocks(numbers))().frame.select(numbers)
    lines = [f"{table.name} seems to have no header. Its first {rows.height:,} rows hold:"]
    for column in rows:
        values = column.drop_nulls().unique(maintain_order=True)
        lines.append(f"column {column.name}: {', '.join(values.head(3).str.head(40))} ({len(values):,} distinct)")
    lines.append(
        "Name each column, in the file's order, with --columns NAME,NAME,... It needs an item and a rating, and may "
        "have a user and a ts. If the first row is a header after all, name its columns with --item and --rating."
    )
    return BadInput("\n".join(lines))


def described(columns: Mapping[str, str], reading: Reading, *, blend: bool) -> str:
    """Where each field was found, and what follows from those that were not."""
    used = [f"{field} from {column}" for field, column in columns.items()]
    used += [f"counts from {', '.join(reading.counts)}"] * bool(reading.counts)
    used += [f"confidence from {', '.join(reading.weights)}"] * bool(reading.weights)
    rater = next((field for field in ("user", "review_id", "id") if field in columns), None)
    replaces = not (blend or reading.as_trials)
    assumed = []
    if rater != "user" and not reading.counts:
        assumed.append(f"no user, so each {rater or 'row'} counts as one person")
    if "ts" not in columns and not reading.counts:
        assumed.append("no time, so all count as rated now" + " and the later row wins" * bool(rater and replaces))
    return "; ".join([", ".join(used) or "no field found", *assumed])
