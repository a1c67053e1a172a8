"""A recommender's predictions: a file of user, item and prediction."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_app.errors import BadInput
from stream_app.inputs.columns import Column, judged, part, problem_at
from stream_app.inputs.files.batches import Batch, batches_of, table_layout
from stream_app.inputs.files.header import header_names, no_column
from stream_app.inputs.files.header_row import Names
from stream_app.inputs.files.json_files import Documents
from stream_app.inputs.files.reading import for_files
from stream_app.inputs.files.sources import Opener, Progress, Source, no_progress
from stream_app.inputs.files.tables import Table
from stream_app.inputs.ids import ids
from stream_app.inputs.items import item_ids
from stream_app.inputs.layout import Layouts
from stream_app.inputs.problems import Invalid, Problem, Problems
from stream_app.inputs.values import quoted, to_number
from stream_app.series import Mask, nulls, only, present
from stream_app.settings import Input
from stream_app.settings.source import Fields, folded

NAMES = ("prediction", "predicted", "predicted_rating", "pred", "est")  # failing these, a rating's usual names
SCHEMA = {"user": pl.String, "item": pl.String, "prediction": pl.Float64}
NO_PAIR = Problem("missing_field", "a prediction needs a user and an item")


@dataclass(frozen=True)
class Predictions:
    users: list[str]
    items: list[str]
    values: NDArray[np.float64]


def read_predictions(path: Path, of_ratings: Fields, progress: Progress = no_progress) -> Predictions:
    """The user and the item are found as in the ratings, or else under their usual names."""
    usual = header_names(Input(), NAMES)
    given = header_names(Input(fields=Fields(item=of_ratings.item, user=of_ratings.user)), NAMES)
    names = Names(lambda cell: given.field_of(cell) or usual.field_of(cell), usual.needed)
    parts = [pl.DataFrame(schema=SCHEMA)]

    def read(source: Source) -> None:
        fields = _fields_in(source, of_ratings)
        layouts = Layouts(fields.mapped, NAMES)
        if not isinstance(source, Documents):
            _check_columns(source, layouts, fields)
        parts.extend(_checked(source.name, unread(), fields) for unread in batches_of(source, layouts))

    Opener(names, progress=progress).read(path, read)
    rows = pl.concat(parts)
    return Predictions(rows["user"].to_list(), rows["item"].to_list(), rows["prediction"].to_numpy())


def _fields_in(source: Source, of_ratings: Fields) -> Fields:
    columns = set(map(folded, source.columns))

    def has(*paths: str | None) -> bool:
        return all(path and columns & {folded(path), folded(path.partition(".")[0])} for path in paths)

    item = of_ratings.item if has(*of_ratings.item_parts or [of_ratings.item or ""]) else None
    return Fields(item=item, user=of_ratings.user if has(of_ratings.user) else None, ts="", review_id="", id="")


def _check_columns(table: Table, layouts: Layouts, fields: Fields) -> None:
    layout = table_layout(table, layouts)
    for problem in layout.ambiguous.values():
        raise BadInput(f"{table.name}, the header: {problem.message}.")
    has_item = "item" in layout.fields or fields.item_parts
    if not (has_item and "user" in layout.fields and (layout.others.keys() & NAMES or "rating" in layout.fields)):
        raise no_column(table, "header that names user, item and prediction", "Add or mend that line")


def _checked(file: str, batch: Batch, fields: Fields) -> pl.DataFrame:
    events = batch.events
    users, bad_users = ids(events.column("user"), "user")
    items, bad_items = item_ids(events, fields)
    values = nulls(len(events), pl.Float64)
    problems: Problems = {}
    names = events.layouts.judged(lambda layout: next((name for name in NAMES if name in layout.others), None))
    for name in set(names.values):
        rows = names.among(name)
        numbers, bad_numbers = _numbers(events.other(name) if name else events.column("rating"), rows)
        values = values.fill_null(numbers)
        problems |= bad_numbers
    ambiguous = events.layouts.judged(lambda layout: next(iter(layout.ambiguous.values()), None)).problems()
    no_pair = problem_at(~(present(users) & present(items)), NO_PAIR)
    if problems := problems | no_pair | bad_items | bad_users | ambiguous | events.problems:
        row = min(problems)
        raise BadInput(f"{file}, {batch.place(row)}: {for_files(problems[row].message)}.")
    return pl.DataFrame({"user": users, "item": items, "prediction": values})


def _numbers(column: Column, rows: Mask) -> tuple[pl.Series, Problems]:
    """Predictions seldom repeat, so Polars reads those that it can."""
    numbers = nulls(len(column), pl.Float64)
    if isinstance(column, pl.Series) and (column.dtype == pl.String or column.dtype.is_numeric()):
        numbers = column.cast(pl.Float64, strict=False)
    read = rows & numbers.is_finite().fill_null(False).to_numpy()
    rest = judged(part(column, rows & ~read), _number)
    return only(numbers, read).fill_null(rest.series(pl.Float64)), rest.problems(rows & ~read)


def _number(value: object) -> float:
    if (number := to_number(value)) is None:
        raise Invalid("bad_rating", f"the prediction is {'empty' if value is None else quoted(value)}, not a number")
    return number
