"""A recommender's predictions: a file of user, item and prediction."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_app.errors import BadInput
from stream_app.inputs.columns import Column, Mask, judged, nulls, only, part, present, problem_at
from stream_app.inputs.files.batches import Batch, document_batches, table_batches
from stream_app.inputs.files.header import header_names, no_column
from stream_app.inputs.files.reading import for_files
from stream_app.inputs.files.sources import Documents, Progress, Table, no_progress, open_source
from stream_app.inputs.ids import ids
from stream_app.inputs.layout import Layout, Layouts
from stream_app.inputs.problems import Invalid, Problem, Problems
from stream_app.inputs.values import quoted, to_number
from stream_app.settings import Input

NAMES = ("prediction", "predicted", "predicted_rating", "pred", "est")  # failing these, a rating's usual names
SCHEMA = {"user": pl.String, "item": pl.String, "prediction": pl.Float64}
NO_PAIR = Problem("missing_field", "a prediction needs a user and an item")


@dataclass(frozen=True)
class Predictions:
    users: list[str]
    items: list[str]
    values: NDArray[np.float64]


def read_predictions(path: Path, progress: Progress = no_progress) -> Predictions:
    layouts = Layouts({"ts": "", "review_id": "", "id": ""}, NAMES)
    with open_source(path, header_names(Input(), NAMES), (), progress) as source:
        if isinstance(source, Documents):
            batches = document_batches(source, layouts)
        else:
            batches = table_batches(source, _layout(source, layouts))
        rows = pl.concat([pl.DataFrame(schema=SCHEMA), *(_checked(source.name, read()) for read in batches)])
    return Predictions(rows["user"].to_list(), rows["item"].to_list(), rows["prediction"].to_numpy())


def _layout(table: Table, layouts: Layouts) -> Layout:
    layout = layouts.of(table.columns)
    for problem in layout.ambiguous.values():
        raise BadInput(f"{table.name}, the header: {problem.message}.")
    if not ({"user", "item"} <= layout.fields.keys() and (layout.others or "rating" in layout.fields)):
        raise no_column(table, "header that names user, item and prediction", "Add or mend that line")
    return layout


def _checked(file: str, batch: Batch) -> pl.DataFrame:
    events = batch.events
    users, bad_users = ids(events.column("user"), "user")
    items, bad_items = ids(events.column("item"), "item")
    values = nulls(len(events), pl.Float64)
    problems: Problems = {}
    names = events.layouts.judged(lambda layout: next(iter(layout.others), None))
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
