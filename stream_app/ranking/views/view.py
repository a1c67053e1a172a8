"""One board as a view: a source of ratings, seen through the catalogue if there is one."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from core.arrays import Flags, Floats, Ints, distinct
from stream_app.ranking.items import Numbers
from stream_app.ranking.views.catalog import LiveCatalog
from stream_app.ranking.views.sources import Histograms, Source

Kind = Literal["fixed", "catalog", "named"]  # a board that has a fixed name, that the catalogue makes, or ratings name
NUMBER_BITS = 32


class Rows(NamedTuple):
    numbers: Numbers
    counts: Floats  # item × level
    present: Flags  # whether the item is on the board


class View:
    def __init__(self, name: str, kind: Kind, source: Source, catalog: LiveCatalog | None) -> None:
        self.name = name
        self.kind = kind
        self.source = source
        self.waiting = 0  # how many items are noted, with repeats
        self.catalog = catalog
        self._noted: list[Numbers] = []

    def note(self, numbers: Numbers) -> None:
        """These rows may have changed."""
        self._noted.append(numbers)
        self.waiting += len(numbers)

    def forget_notes(self) -> None:
        self._noted = []
        self.waiting = 0

    def forget_repeats(self) -> None:
        self.note(distinct(self.take_notes()))

    def take_notes(self) -> Numbers:
        noted = np.concatenate([np.zeros(0, np.int64), *self._noted])
        self.forget_notes()
        return noted


def changed_rows(views: Iterable[View]) -> dict[View, Rows]:
    """The rows that each has noted. Views of one source are read together, which costs far less than one by one."""
    alike = defaultdict(list)
    for view in views:
        alike[view.source, view.kind].append(view)
    return {view: rows for group in alike.values() for view, rows in zip(group, _changed_rows(group), strict=True)}


def _changed_rows(views: Sequence[View]) -> list[Rows]:
    """Of views with one source and of one kind."""
    noted = [view.take_notes() for view in views]
    owners = np.repeat(np.arange(len(views)), list(map(len, noted)))
    pairs = distinct(owners << NUMBER_BITS | np.concatenate(noted))
    owners = pairs >> NUMBER_BITS
    numbers = pairs & (2**NUMBER_BITS - 1)
    counts, present = _histograms(views, owners, numbers)
    starts = owners.searchsorted(np.arange(len(views) + 1)).tolist()
    return [Rows(numbers[start:end], counts[start:end], present[start:end]) for start, end in pairwise(starts)]


def _histograms(views: Sequence[View], owners: Ints, numbers: Numbers) -> Histograms:
    """Of each item, in the view that `owners` gives the place of."""
    first = views[0]
    counts, is_rated = first.source.of(numbers)
    if not (catalog := first.catalog):
        return Histograms(counts, is_rated)
    parents, variants = catalog.variants_of(numbers)
    if len(variants):
        of_variants = first.source.of(variants)
        np.add.at(counts, parents, of_variants.counts)
        counts = counts.round(3)
        is_rated[parents[of_variants.present]] = True
    if first.kind == "catalog":
        return Histograms(counts, catalog.are_on(numbers, [view.name for view in views], owners))
    has_row = catalog.have_rows(numbers)
    return Histograms(counts, has_row & is_rated if first.kind == "named" else has_row)
