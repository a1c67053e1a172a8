"""A recommender's predictions: a file of user, item and prediction."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_app.errors import BadInput
from stream_app.inputs.changes import Invalid
from stream_app.inputs.files.columns import ids, judged
from stream_app.inputs.files.delimited import OVERFLOW
from stream_app.inputs.files.header import header_names, no_column
from stream_app.inputs.files.scan import for_files, from_table
from stream_app.inputs.files.sources import Documents, Table, open_source
from stream_app.inputs.formats.documents import json_object
from stream_app.inputs.layout import Event, Layouts
from stream_app.inputs.values import quoted, to_id, to_number
from stream_app.settings import Input

NAMES = ("prediction", "predicted", "predicted_rating", "pred", "est")  # failing these, a rating's usual names
SCHEMA = {"user": pl.String, "item": pl.String, "prediction": pl.Float64}


@dataclass(frozen=True)
class Predictions:
    users: list[str]
    items: list[str]
    values: NDArray[np.float64]


def read_predictions(path: Path) -> Predictions:
    layouts = Layouts({"ts": "", "id": ""}, NAMES)
    with open_source(path, header_names(Input(), NAMES)) as source:
        parts = list(_documents(source, layouts) if isinstance(source, Documents) else _table(source, layouts))
    rows = pl.concat([pl.DataFrame(schema=SCHEMA), *parts])
    return Predictions(rows["user"].to_list(), rows["item"].to_list(), rows["prediction"].to_numpy())


def _columns(keys: Sequence[str], layouts: Layouts) -> list[str | None]:
    layout = layouts[tuple(keys)]
    prediction = next(filter(None, layout.others.values()), layout.fields["rating"])
    return [layout.fields["user"], layout.fields["item"], prediction]


def _checked(event: Event, layouts: Layouts) -> tuple[str, str, float]:
    user, item, value = map(event.get, _columns(list(event), layouts))
    user, item, number = to_id(user, "user"), to_id(item, "item"), to_number(value)
    if user is None or item is None:
        raise Invalid("missing_field", "a prediction needs a user and an item")
    if number is None:
        raise Invalid("bad_rating", f"the prediction is {'empty' if value is None else quoted(value)}, not a number")
    return user, item, number


def _frame(rows: Iterable[tuple[str, str, float]]) -> pl.DataFrame:
    return pl.DataFrame(list(rows), SCHEMA, orient="row")


def _documents(documents: Documents, layouts: Layouts) -> Iterator[pl.DataFrame]:
    rows = []
    for number, line in documents:
        try:
            rows.append(_checked(json_object(line), layouts))
        except Invalid as error:
            raise BadInput(f"{documents.name}, {documents.unit} {number}: {for_files(str(error))}.") from None
    yield _frame(rows)


def _table(table: Table, layouts: Layouts) -> Iterator[pl.DataFrame]:
    place = "the header"
    try:
        wanted = [name for name in _columns(table.columns, layouts) if name]
        if len(wanted) < len(SCHEMA):
            raise no_column(table, "header that names user, item and prediction", "Add or mend that line")
        for block in table.blocks(wanted):
            user, item, value = (block.frame[name] for name in wanted)
            castable = value.dtype == pl.String or value.dtype.is_numeric()
            if not castable or (number := value.cast(pl.Float64, strict=False)).null_count() > value.null_count():
                number = judged(value, to_number, pl.Float64)
            rows = pl.DataFrame({"user": ids(user), "item": ids(item), "prediction": number})
            good = rows.select(pl.all_horizontal(pl.all().is_not_null()) & pl.col("prediction").is_finite()).to_series()
            if OVERFLOW in block.frame:
                good &= block.frame[OVERFLOW].is_null()
            for row in (~good).arg_true():
                place = block.place(row)
                if event := from_table(block.frame.row(row, named=True)):
                    _checked(event, layouts)
            yield rows.filter(good)
    except Invalid as error:
        raise BadInput(f"{table.name}, {place}: {error}.") from None
