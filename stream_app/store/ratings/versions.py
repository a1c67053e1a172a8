"""Many versions of ratings as arrays, and their way to the shards."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_app.store.keys import shard_of
from stream_app.store.ratings.encoding import (
    DIGEST_BYTES,
    RETRACTION,
    STAMP_BYTES,
    Kind,
    Version,
)

DIGEST = f"V{DIGEST_BYTES}"
FIELDS = np.dtype(
    [
        ("rater", DIGEST),  # the first three lie as in an entry, with the kind in place of the lead
        ("kind", np.uint8),
        ("stamp", f"V{STAMP_BYTES}"),
        ("vote", np.uint32),  # its place in `Versions.votes`
        ("name", DIGEST),  # these two are all zeros where they are empty
        ("trial", DIGEST),
    ]
)
EVERY_SHARD = -1


@dataclass(frozen=True)
class Versions:
    """The fields of `encoding.Version`, with a row for each version."""

    items: pl.Series
    fields: NDArray[np.void]
    votes: Sequence[bytes]  # the first is RETRACTION

    @classmethod
    def of(cls, versions: Sequence[Version]) -> Self:
        places = {RETRACTION: 0}
        fields = np.zeros(len(versions), FIELDS)
        fields["vote"] = [places.setdefault(each.vote, len(places)) for each in versions]
        fields["kind"] = [each.kind for each in versions]
        for name in ("rater", "stamp", "name", "trial"):
            place = Version._fields.index(name)
            fields[name] = np.array([each[place] for each in versions], f"S{FIELDS[name].itemsize}").view(FIELDS[name])
        return cls(pl.Series([each.item for each in versions], dtype=pl.String), fields, list(places))

    def __len__(self) -> int:
        return len(self.fields)

    def by_shard(self, shards: int) -> list[Versions]:
        """A version with no item goes to every shard. A row may have had another item, so the others retract it.

        That goes for an insert too, as compaction may have removed the delete before it.
        """
        if shards == 1:
            return [self]
        distinct = self.items.unique()
        homes = [shard_of(item.encode(), shards) if item else EVERY_SHARD for item in distinct]
        home = self.items.replace_strict(distinct, homes, return_dtype=pl.Int8).to_numpy()
        is_row = self.fields["kind"] == Kind.ROW
        parts = []
        for shard in range(shards):
            own = np.flatnonzero((home == shard) | (home == EVERY_SHARD))
            elsewhere = np.flatnonzero(is_row & (home != shard) & (home != EVERY_SHARD))
            fields = self.fields[np.concatenate([own, elsewhere])]
            fields["vote"][len(own) :] = 0
            items = self.items[own].append(pl.Series([""]).new_from_index(0, len(elsewhere)))
            parts.append(Versions(items, fields, self.votes))
        return parts
