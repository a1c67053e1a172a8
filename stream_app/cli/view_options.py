"""The options that name a catalogue's file, and the instant at which a file is looked at."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec

from stream_app.cli.file_options import FileOptions, condition, option, split
from stream_app.cli.options import RankingOptions
from stream_app.errors import BadInput
from stream_app.settings import Settings


@dataclass(frozen=True)
class CatalogOptions:
    catalog: Annotated[list[Path] | None, option("FILE", "The products: titles, categories and variants.")] = None
    catalog_item: Annotated[str | None, option("COLUMN", "The catalogue's column for the item.")] = None
    catalog_title: Annotated[str | None, option("COLUMN", "Its column for the title.")] = None
    catalog_parent: Annotated[str | None, option("COLUMN", "Its column for a variant's parent.")] = None
    catalog_columns: Annotated[str | None, option("item,title,...", "Its columns, if it has no header.")] = None
    catalog_split: Annotated[list[str] | None, option("COLUMN=TEXT", "A column with lists, as in genres=|.")] = None
    catalog_where: Annotated[list[str] | None, option("COLUMN=VALUE[,...]", "List only such products.")] = None

    def applied_to(self, settings: Settings) -> Settings:
        """These options over the user's settings."""
        tree = msgspec.to_builtins(settings)
        catalog = tree["catalog"]
        fields = {"item": self.catalog_item, "title": self.catalog_title, "parent": self.catalog_parent}
        fields = {name: column for name, column in fields.items() if column is not None}
        if self.catalog is None and (fields or self.catalog_columns or self.catalog_split or self.catalog_where):
            raise BadInput("Options such as --catalog-item say how to read a catalogue. Give --catalog FILE.")
        catalog["fields"] |= {name: name for name in split(self.catalog_columns) if name in catalog["fields"]} | fields
        catalog["split"] |= dict(map(_separator, self.catalog_split or ()))
        catalog["filter"] |= dict(condition(text, "--catalog-where") for text in self.catalog_where or ())
        return _checked(tree)


@dataclass(frozen=True)
class BoardOptions(CatalogOptions):
    template: Annotated[list[str] | None, option("TEMPLATE", "More boards, as in genre:{catalog.genres}.")] = None

    def applied_to(self, settings: Settings) -> Settings:
        tree = msgspec.to_builtins(super().applied_to(settings))
        tree["input"]["boards"] = [*dict.fromkeys([*settings.input.boards, *(self.template or ())])]
        return _checked(tree)


@dataclass(frozen=True)
class ViewOptions(BoardOptions):
    at: Annotated[str | None, option("TIME", "Show the file as it stood then (default: its newest rating).")] = None


def refuse_without_file(reading: FileOptions, view: ViewOptions, ranking: RankingOptions) -> None:
    """For a command that reads a live board, which these options cannot change."""
    if reading != FileOptions() or view != ViewOptions() or ranking.window or ranking.half_life:
        raise BadInput("Options that say how to read a file need a FILE. Leave them out to use the live board.")


def _checked(tree: object) -> Settings:
    try:
        return msgspec.convert(tree, Settings)
    except msgspec.ValidationError as error:
        raise BadInput(f"Bad option: {error}. See --help.") from None


def _separator(text: str) -> tuple[str, str]:
    column, _, separator = text.partition("=")
    if not (column and separator):
        raise BadInput(f"--catalog-split {text} is not COLUMN=TEXT. Write 'genres=|', with the quotes.")
    return column.strip(), separator
