"""Signs that a catalogue is not read as it was meant."""

from collections.abc import Iterator

import polars as pl

from stream_app.errors import BadInput
from stream_app.inputs.files.doubts import lookalikes

LIST_SEPARATORS = ("|", ";", ",")
EXAMPLES = 3


def board_doubts(products: pl.DataFrame) -> list[str]:
    """About boards that may have been meant as one, or as several."""
    names = products["boards"].drop_nulls().unique().str.split("\0").explode().unique().sort()
    return [*_unsplit_lists(names), *lookalikes(names, "board")]


def _unsplit_lists(names: pl.Series) -> Iterator[str]:
    """Where both genre:Drama and genre:Drama|War are boards, the first lacks products."""
    for separator in LIST_SEPARATORS:
        lists = names.filter(names.str.contains(separator, literal=True))
        if separator != "|":  # a comma may well be part of a name
            lists = lists.filter(lists.str.split(separator).list.first().is_in(names.implode()))
        if len(lists):
            fix = f"give --catalog-split 'COLUMN={separator}', or set catalog.split"
            yield f"Boards such as {lists[0]} seem to be lists. To fill a board for each value, {fix}."


def rated_items(changes: pl.DataFrame) -> pl.Series:
    return changes["item"].filter(changes["action"] == "rate").unique().sort()


def compare_items(rated: pl.Series, listed: pl.Series, catalog: str) -> list[str]:
    """A doubt about the rated items that the catalogue lacks. Stops if that is all of them."""
    lacking, sentence = lacking_items(rated, listed, catalog)
    if sentence and lacking == len(rated):
        raise BadInput(sentence)
    return [sentence] if sentence else []


def lacking_items(rated: pl.Series, listed: pl.Series, catalog: str) -> tuple[int, str | None]:
    """How many of the rated items have no record, and a sentence on that. Both series hold distinct ids."""
    lacking = rated.filter(~rated.is_in(listed.implode()))
    if lacking.is_empty():
        return 0, None
    part = f"{len(lacking):,} of the {len(rated):,} rated items"
    sentence = f"{part}, such as {_some(lacking)}, are not in {catalog}, so they are on no board."
    unrated = listed.filter(~listed.is_in(rated.implode()))
    if lacking.str.strip_chars_start("0").is_in(unrated.str.strip_chars_start("0").implode()).any():
        sentence += " Some ids differ only in leading zeros, which spreadsheets drop. Export them as text."
    elif len(lacking) == len(rated) and len(listed):
        sentence += f" Its own are like {_some(listed)}."
        sentence += " Check which field is the item on each side: --item and --catalog-item, or their settings."
    return len(lacking), sentence


def _some(ids: pl.Series) -> str:
    return ", ".join(ids.head(EXAMPLES))
