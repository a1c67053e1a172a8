"""The argument and options of the commands that read a file of ratings."""

import csv
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec

from stream_app.cli.parameters import Argument, Option
from stream_app.errors import BadInput
from stream_app.inputs.files.reading import Reading
from stream_app.settings import Settings
from stream_app.settings.source import USUAL_NAMES

FORMS = "CSV or other text, JSON, Parquet, Excel, gzip or zip; several files or a glob; - for standard input."
Files = Annotated[list[Path], Argument(metavar="FILE", help=FORMS)]


def option(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help)


@dataclass(frozen=True)
class FileOptions:
    item: Annotated[str | None, option("COLUMN", "The item's column, or a template such as {kind}:{id}.")] = None
    user: Annotated[str | None, option("COLUMN", "The user's column.")] = None
    rating: Annotated[str | None, option("COLUMN", "The rating's column.")] = None
    ts: Annotated[str | None, option("COLUMN", "The time's column.")] = None
    review_id: Annotated[str | None, option("COLUMN", "The column that names a review through its edits.")] = None
    id: Annotated[str | None, option("COLUMN", "The column that identifies a rating with no user.")] = None
    action: Annotated[str | None, option("COLUMN", "The action's column.")] = None
    confidence: Annotated[str | None, option("COLUMN[,...]", "Confidence weights: one column, or one a level.")] = None
    weight: Annotated[str | None, option("COLUMN", "The column that tells how much a rating counts, 0 to 1.")] = None
    weight_values: Annotated[str | None, option("VALUE=WEIGHT,...", "What that column's values weigh.")] = None
    weight_default: Annotated[float | None, option("WEIGHT", "For a value that is missing or unknown.")] = None
    columns: Annotated[str | None, option("user,item,rating,ts", "The columns of a file with no header.")] = None
    counts: Annotated[str | None, option("COLUMN,...", "Read one histogram a row, lowest level first.")] = None
    wide: Annotated[str | None, option("PATTERN", "Read a survey: each matching column is an item.")] = None
    where: Annotated[list[str] | None, option("COLUMN=VALUE[,...]", "Count only such rows. May be repeated.")] = None
    labels: Annotated[str | None, option("WORD,...", "Ratings given in words, lowest first.")] = None
    unrated: Annotated[str | None, option("VALUE,...", "Values that mean no rating.")] = None
    date_order: Annotated[str | None, option("dmy|mdy", "How to read a date such as 01/02/2024.")] = None
    skip_bad: Annotated[bool, Option("--skip-bad", help="Report bad rows and go on without them.")] = False

    def applied_to(self, settings: Settings) -> Settings:
        """The settings for reading the file: these options over the user's."""
        tree = msgspec.to_builtins(settings)
        source = tree["input"]
        source["fields"] |= {name: None for name in split(self.columns) if name in USUAL_NAMES}
        source["fields"] |= self._fields()
        source["filter"] |= dict(map(condition, self.where or ()))
        source["weight"] = self._weight_over(source["weight"])
        source["date_order"] = self.date_order or source["date_order"]
        if self.unrated is not None:
            source["unrated"] = split(self.unrated)
        if self.labels is not None:
            tree["scale"]["labels"] = labels = split(self.labels)
            if len(labels) != settings.scale.levels:
                raise BadInput(
                    f"--labels names {len(labels)} levels, but the scale {settings.scale} has {settings.scale.levels}. "
                    "Name each, lowest first, or set --scale."
                )
        try:
            return msgspec.convert(tree, Settings)
        except msgspec.ValidationError as error:
            raise BadInput(f"Bad file option: {error}. See --help.") from None

    def with_weight(self, settings: Settings) -> Settings:
        """For a worker of our own, which must weigh the file's ratings as these options say."""
        source = msgspec.structs.replace(settings.input, weight=self.applied_to(settings).input.weight)
        return msgspec.structs.replace(settings, input=source)

    def reading(self) -> Reading:
        """The options that no setting stands for."""
        return Reading(
            named=tuple(field for field, column in self._fields().items() if column),
            columns=split(self.columns),
            counts=split(self.counts),
            weights=self._weights(),
            needs_weight=bool(self.weight),
            wide=self.wide,
            skip_bad=self.skip_bad,
        )

    def _fields(self) -> dict[str, str]:
        """The fields whose columns these options name."""
        named = {field: getattr(self, field) for field in USUAL_NAMES}
        if self._weights():
            named["confidence"] = ""
        return {field: column for field, column in named.items() if column is not None}

    def _weight_over(self, setting: dict[str, object]) -> dict[str, object]:
        if self.weight and self.counts:
            raise BadInput("--weight is for single ratings, but --counts reads histograms. Leave one out.")
        values = None if self.weight_values is None else dict(map(_weighed, filter(None, split(self.weight_values))))
        given = {"field": self.weight, "values": values, "default": self.weight_default}
        return setting | {name: value for name, value in given.items() if value is not None}

    def _weights(self) -> tuple[str, ...]:
        columns = split(self.confidence)
        return columns if len(columns) > 1 else ()


def split(names: str | None) -> tuple[str, ...]:
    """A name that holds a comma stands in double quotes, as in CSV."""
    if names is None:
        return ()
    return tuple(name.strip() for name in (_quoted_names(names) if '"' in names else names.split(",")))


def _quoted_names(names: str) -> list[str]:
    return next(csv.reader([" ".join(names.splitlines())], skipinitialspace=True))


def joined(names: Iterable[str]) -> str:
    """The inverse of `split`."""
    return ",".join('"{}"'.format(name.replace('"', '""')) if set(name) & set(',"') else name for name in names)


def _weighed(text: str) -> tuple[str, float]:
    value, _, weight = text.rpartition("=")
    with suppress(ValueError):
        if value:
            return value.strip(), float(weight)
    raise BadInput(f"In --weight-values, {text} is not VALUE=WEIGHT. Write true=1,false=0.25.")


def condition(text: str, flag: str = "--where") -> tuple[str, tuple[str, ...]]:
    column, equals, values = text.partition("=")
    if not (column and equals):
        raise BadInput(f"{flag} {text} is not COLUMN=VALUE. Write status=approved,live, or deleted_at= for empty.")
    return column.strip(), split(values)
