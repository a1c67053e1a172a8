"""What the catalogue's records say of their items: the one reading of them, for a topic, a file and the ranker."""

from collections.abc import Mapping, Sequence

import msgspec
import numpy as np
import polars as pl

from stream_app import limits
from stream_app.inputs.columns import Column, judged, part, problem_at, typed
from stream_app.inputs.filters import Filter
from stream_app.inputs.ids import ids, without_nobody
from stream_app.inputs.items import item_ids
from stream_app.inputs.layout import Layouts
from stream_app.inputs.problems import Problem, Problems
from stream_app.inputs.raw import RawEvents, from_objects
from stream_app.inputs.templates import Templates
from stream_app.series import Mask, only, present
from stream_app.settings import Settings
from stream_app.settings.source import NULL_WORDS, USUAL_NAMES, Fields

OTHER_ITEM_NAMES = ("sku", "id")  # looked for where a record has none of the names that a rating's item may have
TITLE_NAMES = ("title", "product_title", "name", "product_name")  # the first that a record has
NO_PARENT = ("0", *NULL_WORDS)  # as shops' databases write it

NO_ITEM = Problem("missing_field", "there is no item; set catalog.fields.item")
TWO_ITEMS = Problem("ambiguous", "both 'sku' and 'id' could be the item; set catalog.fields.item")

_decode = msgspec.json.Decoder(float_hook=float).decode  # the hook accepts a decimal that is too large for a float


class CatalogMapper:
    """Makes tables of products, with a row for each record and these columns:

    item, title, parent   text or null
    listed                whether the record passes catalog.filter
    boards                the catalogue boards that it names, joined by NUL; or null

    `more` names further keys that the caller wants found.
    """

    def __init__(self, settings: Settings, more: Sequence[str] = ()) -> None:
        catalog = settings.catalog
        self._fields = fields = catalog.fields
        self._filter = Filter(catalog.filter)
        self._templates = Templates.of_catalog(settings)
        self._title_names = TITLE_NAMES if fields.title is None else (fields.title,)
        unread = {field: "" for field in USUAL_NAMES if field != "item"}
        mapped = {name: path for name, path in msgspec.structs.asdict(fields).items() if path}
        self._item = Fields(item=fields.item)
        self.has_item_template = bool(self._item.item_parts)
        whole = [path for path in mapped.values() if path != fields.item or not self.has_item_template]
        # The fields that settings name
        self.named = [*whole, *self._item.item_parts, *catalog.filter, *self._templates.fields]
        titles = filter(None, self._title_names)
        self.layouts = Layouts(unread | mapped, [*self.named, *OTHER_ITEM_NAMES, *titles, *more])

    def found_in(self, events: RawEvents) -> dict[str, str]:
        """Where the item, the title and the parent were found."""
        keys = {name: key for layout in events.layouts.values for name, key in layout.others.items()}
        sought = {"item": OTHER_ITEM_NAMES, "title": self._title_names, "parent": (self._fields.parent,)}
        found = {field: next((keys[name] for name in names if name in keys), None) for field, names in sought.items()}
        found["item"] = events.found.get("item") or self._fields.item or found["item"]
        return {field: key for field, key in found.items() if key}

    def products(self, events: RawEvents, keys: Column | None = None) -> tuple[pl.DataFrame, Problems]:
        """A record that names no item is of the one in its key."""
        items, item_problems = self._items(events, keys)
        products, problems = self._described(events, items)
        problems |= item_problems
        return products, {row: _for_catalog(problem) for row, problem in problems.items()} | events.problems

    def of_documents(self, documents: Mapping[str, str]) -> pl.DataFrame:
        """From items' stored records. An empty one stands for a removal, and a further column `recorded` says so."""
        objects = _decode(f"[{','.join(document or '{}' for document in documents.values())}]")
        products, _ = self._described(from_objects(objects, self.layouts, {}), pl.Series(list(documents)))
        recorded = pl.Series("recorded", list(map(bool, documents.values())))
        return products.with_columns(pl.col("listed") & recorded, recorded)

    def _items(self, events: RawEvents, keys: Column | None) -> tuple[pl.Series, Problems]:
        items, problems = item_ids(events, self._item)
        problems |= events.layouts.judged(lambda layout: next(iter(layout.ambiguous.values()), None)).problems()
        if not self._fields.item:
            unnamed = events.layouts.where(lambda layout: "item" not in layout.fields)
            problems |= problem_at(unnamed & _has_all(events, OTHER_ITEM_NAMES), TWO_ITEMS)
            for column in [*map(events.other, OTHER_ITEM_NAMES), *([] if keys is None else [keys])]:
                others, their_problems = ids(part(column, unnamed & ~present(items)), "item")
                items = items.fill_null(others)
                problems = their_problems | problems
        return items, problem_at(~present(items), NO_ITEM) | problems

    def _described(self, events: RawEvents, items: pl.Series) -> tuple[pl.DataFrame, Problems]:
        listed = self._filter.passes(events)
        parents, problems = ids(events.other(self._fields.parent or ""), "parent")
        parents = without_nobody(only(parents, (parents != items).fill_null(False).to_numpy()), NO_PARENT)
        has_row = listed & ~present(parents)
        boards, board_problems = self._templates.boards(events, items, np.zeros(len(events), np.int64), has_row)
        products = pl.DataFrame({"item": items, "parent": parents, "listed": listed}).with_columns(
            title=pl.coalesce(_titles(events.other(name)) for name in self._title_names),
            boards=only(boards["boards"], has_row) if boards else pl.lit(None, pl.String),
        )
        return products, board_problems | problems


def _titles(column: Column) -> pl.Series:
    """A title is only shown, so one that is no text or number is left out, and a long one is cut."""
    column = typed(column)
    if not (isinstance(column, pl.Series) and column.dtype == pl.String):
        column = judged(column, lambda title: str(title) if type(title) in (str, int, float) else None).series(
            pl.String
        )
    return column.str.strip_chars().str.head(limits.TITLE_LENGTH).replace("", None)


def _has_all(events: RawEvents, names: tuple[str, ...]) -> Mask:
    return events.layouts.where(lambda layout: layout.others.keys() >= set(names))


def _for_catalog(problem: Problem) -> Problem:
    return Problem(problem.reason, problem.message.replace("input.fields.", "catalog.fields."))
