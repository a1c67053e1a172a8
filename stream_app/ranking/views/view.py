"""One board as a view: a source of ratings, seen through the catalogue if there is one."""

from typing import Literal, NamedTuple

import numpy as np

from core.arrays import Flags, Floats
from stream_app.ranking.items import Numbers
from stream_app.ranking.views.catalog import LiveCatalog
from stream_app.ranking.views.sources import Source

Kind = Literal["fixed", "catalog", "named"]  # a board that has a fixed name, that the catalogue makes, or ratings name


class Rows(NamedTuple):
    numbers: Numbers
    counts: Floats  # item × level
    present: Flags  # whether the item is on the board


class View:
    def __init__(self, name: str, kind: Kind, source: Source, catalog: LiveCatalog | None) -> None:
        self.name = name
        self.kind = kind
        self.source = source
        self.waiting = 0  # how many items were noted since `changed_rows`, with repeats
        self._catalog = catalog
        self._noted: list[Numbers] = []

    def note(self, numbers: Numbers) -> None:
        """These rows may have changed."""
        self._noted.append(numbers)
        self.waiting += len(numbers)

    def forget_notes(self) -> None:
        self._noted = []
        self.waiting = 0

    def changed_rows(self) -> Rows:
        noted = np.sort(np.concatenate([np.zeros(0, np.int64), *self._noted]))
        self.forget_notes()
        return self.rows(noted[np.diff(noted, prepend=-1) > 0])

    def rows(self, numbers: Numbers) -> Rows:
        counts, is_rated = self.source.of(numbers)
        if not self._catalog:
            return Rows(numbers, counts, is_rated)
        parents, variants = self._catalog.variants_of(numbers)
        if len(variants):
            of_variants = self.source.of(variants)
            np.add.at(counts, parents, of_variants.counts)
            counts = counts.round(3)
            is_rated[parents[of_variants.present]] = True
        present = self._catalog.have_rows(numbers, self.name if self.kind == "catalog" else None)
        return Rows(numbers, counts, present & is_rated if self.kind == "named" else present)
