"""The catalogue in the ranker: which items have a row, on which boards, and whose ratings count for them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from core.arrays import Flags, Ints, groups_of, widened
from stream_app.ranking.items import Items, Numbers


class Moved(NamedTuple):
    """What new records have changed."""

    rows: Numbers  # items whose row may differ: its presence, its title or its variants
    variants: Numbers  # of those, now or before
    parents: Numbers  # that have gained or lost a variant
    left: dict[str, Numbers]  # the catalogue boards that the rows were on before
    titles: dict[str, str | None]


class LiveCatalog:
    def __init__(self, items: Items) -> None:
        self._items = items
        # By item number, with room to grow:
        self._has_record = np.zeros(0, bool)
        self._has_row = np.zeros(0, bool)
        self._parent_plus_one = np.zeros(0, np.int32)  # so that zero is none
        self._combination = np.zeros(0, np.int64)
        self._by_parent: tuple[Numbers, Numbers] | None = None  # parents in order, and their variants
        self._combinations = Combinations()

    def update(self, products: pl.DataFrame) -> Moved:
        """`products` has each item once, with the columns of inputs/catalog.py."""
        ids = products["item"].to_list()
        numbers = self._items.numbers_of(ids)
        is_variant = products["parent"].is_not_null().to_numpy()
        parents = np.zeros(len(numbers), np.int32)
        parents[is_variant] = self._items.numbers_of(products["parent"].drop_nulls().to_list()) + 1
        has_row = products["listed"].to_numpy() & ~is_variant
        combinations = self._combinations.numbers_of(products["boards"]) * has_row
        self._make_room()

        is_retitled = products["title"].ne_missing(pl.Series(map(self._items.titles.get, ids), dtype=pl.String))
        retitled = self._items.ids_of(numbers[is_retitled.to_numpy()])  # the same strings, to save their memory
        titles = dict(zip(retitled, products["title"].filter(is_retitled), strict=True))
        is_reparented = parents != self._parent_plus_one[numbers]
        is_moved = (has_row != self._has_row[numbers]) | (combinations != self._combination[numbers])
        old_and_new_parents = np.append(parents[is_reparented], self._parent_plus_one[numbers[is_reparented]])
        changed_parents = old_and_new_parents[old_and_new_parents > 0] - np.int64(1)
        rows = np.append(numbers[is_moved | is_retitled.to_numpy()], changed_parents)
        left = dict(self.by_board(numbers[is_moved]))

        self._combinations.count(self._combination[numbers], combinations)
        self._has_record[numbers] = products["recorded"].to_numpy()
        self._has_row[numbers] = has_row
        self._combination[numbers] = combinations
        self._parent_plus_one[numbers] = parents
        if is_reparented.any():
            self._by_parent = None
        for item, title in titles.items():
            if title is None:
                del self._items.titles[item]
            else:
                self._items.titles[item] = title
        return Moved(rows, np.append(self.variants_of(rows)[1], numbers[is_reparented]), changed_parents, left, titles)

    def lacks(self, numbers: Numbers) -> Flags:
        self._make_room()
        return ~self._has_record[numbers]

    def has_board(self, board: str) -> bool:
        return self._combinations.items_on(board) > 0

    def rows_of(self, numbers: Numbers) -> Numbers:
        """The items that these items' ratings count for."""
        self._make_room()
        parents = self._parent_plus_one[numbers]
        return np.where(parents > 0, parents - 1, numbers)

    def variants_of(self, numbers: Numbers) -> tuple[Ints, Numbers]:
        """For each variant of these items: its parent's place among them, and the variant."""
        if self._by_parent is None:
            variants = np.flatnonzero(self._parent_plus_one)
            variants = variants[np.argsort(self._parent_plus_one[variants])]
            self._by_parent = self._parent_plus_one[variants] - np.int64(1), variants
        parents, variants = self._by_parent
        starts = parents.searchsorted(numbers)
        places, members = _members(starts, parents.searchsorted(numbers, side="right") - starts)
        return places, variants[members]

    def have_rows(self, numbers: Numbers) -> Flags:
        self._make_room()
        return self._has_row[numbers]

    def are_on(self, numbers: Numbers, boards: Sequence[str], which: Ints) -> Flags:
        """Whether each item is on the catalogue board that `which` gives the place of."""
        self._make_room()
        return self._combinations.include(self._combination[numbers], boards, which)

    def by_board(self, numbers: Numbers) -> Iterator[tuple[str, Numbers]]:
        """Each catalogue board that has any of the items, with those."""
        self._make_room()
        places, boards = self._combinations.boards_in(self._combination[numbers])
        for board, own in groups_of(boards):
            yield self._combinations.names[board], numbers[places[own]]

    def _make_room(self) -> None:
        if len(self._has_row) < len(self._items):
            self._has_record = widened(self._has_record, len(self._items))
            self._has_row = widened(self._has_row, len(self._items))
            self._parent_plus_one = widened(self._parent_plus_one, len(self._items))
            self._combination = widened(self._combination, len(self._items))


class Combinations:
    """Numbers each set of boards that some item is on, since many items share one. The empty set is number 0."""

    def __init__(self) -> None:
        self.names: list[str] = []  # by the board's number
        self._board_numbers: dict[str, int] = {}
        self._items = np.zeros(0, np.int64)  # how many each board has
        self._numbers = {"": 0}  # by the boards' names, joined as in the table of products
        self._boards = np.zeros(0, np.int64)  # of one combination after another
        self._starts = np.zeros(2, np.int64)  # of each in `_boards`, and the end of the last

    def numbers_of(self, joined: pl.Series) -> Ints:
        texts = joined.fill_null("").to_list()
        if new := [text for text in dict.fromkeys(texts) if text not in self._numbers]:
            boards = [[self._board_number(name) for name in text.split("\0")] for text in new]
            self._numbers.update({text: number for number, text in enumerate(new, len(self._numbers))})
            self._starts = np.append(self._starts, len(self._boards) + np.cumsum(list(map(len, boards))))
            self._boards = np.concatenate([self._boards, *boards])
            self._items = widened(self._items, len(self.names))
        return np.fromiter(map(self._numbers.__getitem__, texts), np.int64, len(texts))

    def boards_in(self, combinations: Ints) -> tuple[Ints, Ints]:
        """For each board of each combination: the combination's place among these, and the board's number."""
        starts = self._starts[combinations]
        places, members = _members(starts, self._starts[combinations + 1] - starts)
        return places, self._boards[members]

    def include(self, combinations: Ints, names: Sequence[str], which: Ints) -> Flags:
        wanted = np.array([self._board_numbers[name] for name in names])[which]
        places, boards = self.boards_in(combinations)
        found = np.zeros(len(combinations), bool)
        found[places[boards == wanted[places]]] = True
        return found

    def count(self, left: Ints, joined: Ints) -> None:
        np.subtract.at(self._items, self.boards_in(left)[1], 1)
        np.add.at(self._items, self.boards_in(joined)[1], 1)

    def items_on(self, board: str) -> int:
        return int(self._items[self._board_numbers[board]]) if board in self._board_numbers else 0

    def _board_number(self, name: str) -> int:
        if name not in self._board_numbers:
            self._board_numbers[name] = len(self.names)
            self.names.append(name)
        return self._board_numbers[name]


def _members(starts: Ints, sizes: Ints) -> tuple[Ints, Ints]:
    """For every index in each of these ranges: the range's place, and the index.

    >>> _members(np.array([7, 0, 3]), np.array([2, 0, 1]))
    (array([0, 0, 2]), array([7, 8, 3]))
    """
    places = np.repeat(np.arange(len(sizes)), sizes)
    return places, np.arange(len(places)) + (starts - (np.cumsum(sizes) - sizes))[places]
