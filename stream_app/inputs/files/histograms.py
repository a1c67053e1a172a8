"""A file's boards as the service would hold them: its ratings at an instant, counted by item, through a catalogue."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_app.changes import column
from stream_app.errors import BadInput
from stream_app.inputs.columns import judged
from stream_app.inputs.files.catalog import CatalogFile
from stream_app.inputs.files.catalog_doubts import compare_items
from stream_app.inputs.files.counting import Codes, Counts, count_every_item, count_own_items, under_parents
from stream_app.inputs.files.doubts import Routine
from stream_app.inputs.files.hashing import coded
from stream_app.inputs.files.instant import aged, happened_by, iso, rating_times
from stream_app.inputs.files.scan import Scan
from stream_app.inputs.files.standing import erased_users, in_time_order, standing, without
from stream_app.settings import Ageing, Settings

BOARDS_SHOWN = 5


@dataclass(frozen=True)
class Histograms:
    """Hidden items are left out."""

    board: str
    items: list[str]  # in order of their ids
    counts: NDArray[np.float64]  # items × levels
    titles: Mapping[str, str] | None = None  # None without a catalogue
    by_catalog: bool = False  # whether the catalogue names the board


def chosen_board(settings: Settings, board: str | None) -> str:
    if board is not None:
        return board
    if not settings.input.fixed_boards:
        raise BadInput("Every board in input.boards is a template. Name one with --board.")
    return settings.input.fixed_boards[0]


def refuse_catalog_boards(settings: Settings) -> None:
    """For want of a catalogue."""
    if templates := settings.input.catalog_templates:
        raise BadInput(f"The board {templates[0]} needs a catalogue. Give --catalog FILE.")


class Ratings(NamedTuple):
    """Those of a file that count, and its announcements."""

    rows: pl.DataFrame
    items: list[str]  # in order of their ids
    codes: Codes  # of each line
    hidden: Codes
    doubts: list[str]


class FileBoards:
    """Of two boards with one name, a fixed one comes first, and then one of the catalogue.

    With no `at`, every event has happened, and ages go by the newest rating. Asking for a board may add `doubts`.
    """

    def __init__(
        self, found: Scan, settings: Settings, catalog: CatalogFile | None = None, at: int | None = None
    ) -> None:
        if not catalog:
            refuse_catalog_boards(settings)
        self.settings = settings
        self._found = found
        self._given_at = at
        self._totals: dict[Ageing | None, Counts] = {}
        self._rows_by_board: dict[str, pl.DataFrame] = {}  # filled once all names are asked for
        further = catalog.products["item"].append(catalog.products["parent"].drop_nulls()) if catalog else None
        self._ratings = _ratings_of(found, settings, at, further)
        self._ids = pl.Series("item", self._ratings.items, pl.String)
        self._catalog = _CodedCatalog(catalog.products, self._ids) if catalog else None
        self.doubts = list(self._ratings.doubts)
        if catalog:
            self._compare_items(catalog)
        elif settings.catalog.topic:
            self.doubts.append("The service has a catalogue, so its boards may differ. Give --catalog FILE.")

    def names(self) -> list[str]:
        self._rows_by_board = self._on_named_boards()
        of_catalog = self._catalog.boards if self._catalog else ()
        return [*dict.fromkeys([*self.settings.input.fixed_boards, *of_catalog, *self._rows_by_board])]

    def board(self, name: str) -> Histograms:
        ageing = self.settings.ranking_of(name).ageing
        catalog = self._catalog
        if name in self.settings.input.fixed_boards:
            counted = self._of_all_ratings(ageing)
            return self._shown(name, counted, catalog.has_row[counted.codes] if catalog else counted.present)
        if catalog and name in catalog.boards:
            counted = self._of_all_ratings(ageing)
            return self._shown(name, counted, counted.codes.searchsorted(catalog.boards[name]), by_catalog=True)
        rows = self._aged(self._rows_on(name), ageing)
        counted = self._with_variants(count_own_items(rows, self._ratings.codes, self.settings.scale.levels))
        return self._shown(name, counted, counted.present & (catalog.has_row[counted.codes] if catalog else True))

    def nothing_on(self, board: str) -> BadInput:
        known = ", ".join(self.settings.input.boards)
        fault = f"Nothing in {self._found.name} is on {board}. Check --board; input.boards is {known}."
        if self._catalog and self._catalog.boards:
            fault += f" The catalogue has boards such as {', '.join(sorted(self._catalog.boards)[:BOARDS_SHOWN])}."
        elif self._catalog:
            fault += " To fill boards from the catalogue, give --template 'genre:{catalog.COLUMN}'."
        return BadInput(fault)

    def _shown(
        self, board: str, counted: Counts, chosen: NDArray[np.bool_ | np.intp], *, by_catalog: bool = False
    ) -> Histograms:
        places = np.arange(len(counted.codes))[chosen]
        places = places[~np.isin(counted.codes[places], self._ratings.hidden)]
        items = self._ids.gather(counted.codes[places]).to_list()
        titles = self._catalog.titles_of(counted.codes[places]) if self._catalog else None
        return Histograms(board, items, counted.counts[places], titles, by_catalog)

    def _of_all_ratings(self, ageing: Ageing | None) -> Counts:
        if ageing not in self._totals:
            rows = self._aged(self._ratings.rows, ageing)
            own = count_every_item(rows, self._ratings.codes, len(self._ids), self.settings.scale.levels)
            self._totals[ageing] = self._with_variants(own)
        return self._totals[ageing]

    def _with_variants(self, own: Counts) -> Counts:
        return under_parents(own, self._catalog.parents) if self._catalog else own

    def _aged(self, rows: pl.DataFrame, ageing: Ageing | None) -> pl.DataFrame:
        return aged(rows, self._found, self._at, ageing) if ageing else rows

    @cached_property
    def _at(self) -> int:
        ts = rating_times(self._found, "A window or a half-life")
        if untimed := ts.null_count():
            self.doubts.append(f"{untimed:,} of the ratings have no time, so they count on all-time boards only.")
        if self._given_at is not None or ts.is_empty():
            return self._found.now if self._given_at is None else self._given_at
        newest = int(ts.drop_nulls().to_numpy().max())
        self.doubts.append(Routine(f"Ages are as at {iso(newest)}, the newest rating. --at names another time."))
        return newest

    def _rows_on(self, board: str) -> pl.DataFrame:
        """Of a board that ratings name. Alone, it is found without sorting out the others."""
        if board in self._rows_by_board:
            return self._rows_by_board[board]
        rows = self._ratings.rows
        boards = judged(rows.select(column(rows, "boards")).to_series(), lambda filled: (filled or "").split("\0"))
        rows = rows.filter(boards.where(lambda names: board and board in names))
        if rows.is_empty():
            raise self.nothing_on(f"the board {board}")
        return rows

    def _on_named_boards(self) -> dict[str, pl.DataFrame]:
        rows = self._ratings.rows
        named = column(rows, "boards").cast(pl.String).fill_null("").str.split("\0").list.unique()
        rows = rows.with_columns(boards=named).explode("boards").filter(pl.col("boards") != "")
        return {str(name): part for (name,), part in rows.partition_by("boards", as_dict=True).items()}

    def _compare_items(self, catalog: CatalogFile) -> None:
        own = count_every_item(self._ratings.rows, self._ratings.codes, len(self._ids), self.settings.scale.levels)
        rated = self._ids.filter(own.counts.any(axis=1))
        self.doubts += compare_items(rated, catalog.products["item"], catalog.name)
        self._totals[None] = self._with_variants(own)


class _CodedCatalog:
    """The table of products, by the codes of the items, which include all that it names."""

    def __init__(self, products: pl.DataFrame, ids: pl.Series) -> None:
        coded_items = ids.to_frame().with_row_index("code")
        self._by_code = table = coded_items.join(products, on="item", how="left", maintain_order="left")
        has_row = pl.col("listed").fill_null(False) & pl.col("parent").is_null()
        self.has_row = table.select(has_row).to_series().to_numpy()
        self.parents: Codes = ids.search_sorted(table["parent"].fill_null(ids)).to_numpy().astype(np.int32)
        placed = table.select("code", pl.col("boards").str.split("\0")).drop_nulls().explode("boards")
        self.boards = {
            str(name): part["code"].to_numpy() for (name,), part in placed.partition_by("boards", as_dict=True).items()
        }

    def titles_of(self, codes: Codes) -> dict[str, str]:
        return dict(self._by_code.select("item", "title")[codes].drop_nulls().iter_rows())


def _ratings_of(found: Scan, settings: Settings, at: int | None = None, further: pl.Series | None = None) -> Ratings:
    """`further` are items that need a code though the file may not name them."""
    blend = settings.input.repeats == "blend"
    changes = found.changes.with_row_index("line")
    if "shares" in changes:
        changes = changes.with_columns(pl.col("shares").str.json_decode(pl.List(pl.Int16)))
    named = changes["item"].fill_null("")
    if at is not None:
        changes = changes.filter(happened_by(at, found))
    with ThreadPoolExecutor(1) as beside:
        coding = beside.submit(coded, named if further is None else pl.concat([named, further], rechunk=False))
        rows = standing(changes, found.now, settings.scale.levels if blend else None)
        items, codes = coding.result()
    doubts = [] if blend else _replaced(changes, rows, found.columns)
    return Ratings(rows, items, codes, codes[_hiding_lines(changes, found.now)], doubts)


def _replaced(changes: pl.DataFrame, rows: pl.DataFrame, columns: Mapping[str, str]) -> list[str]:
    """Edits are normal. But a column that is wrongly taken for the user or an id makes rows vanish the same way."""
    if (changes["action"] == "exclude").any():
        return []  # those rows are not lost by mistake
    given = int((without(changes, erased_users(changes))["action"] == "rate").sum())
    lost = given - int((rows["action"] == "rate").sum())
    if not lost:
        return []
    raters = " or ".join(columns[field] for field in ("user", "review_id", "id") if field in columns)
    note = f"{lost:,} of {given:,} ratings gave way to a newer row with the same item and {raters or 'user or id'}."
    return [note if 2 * lost > given else Routine(note)]


def _hiding_lines(changes: pl.DataFrame, now: int) -> NDArray[np.uint32]:
    moderation = changes.filter(pl.col("action").is_in(["hide", "show"]))
    if moderation.height:
        moderation = in_time_order(moderation, now).unique("item", keep="last").filter(action="hide")
    return moderation["line"].to_numpy()
