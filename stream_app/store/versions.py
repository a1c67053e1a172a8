"""Many versions of ratings as arrays, and their way to the shards and into the calls of lua/write_ratings.lua."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_app.store.encoding import DIGEST_BYTES, STAMP_BYTES, Kind, Version, Vote, pack
from stream_app.store.keys import shard_of

DIGEST = f"V{DIGEST_BYTES}"
FIELDS = np.dtype(
    [
        ("rater", DIGEST),
        ("stamp", f"V{STAMP_BYTES}"),
        ("vote", np.uint32),  # its place in `Versions.votes`
        ("kind", np.uint8),
        ("name", DIGEST),  # these two are all zeros where they are empty
        ("trial", DIGEST),
        ("is_new_row", bool),
    ]
)
RETRACTION = 0  # the first of the votes
EVERY_SHARD = -1


@dataclass(frozen=True)
class Versions:
    """The fields of `encoding.Version`, with a row for each version."""

    items: pl.Series
    fields: NDArray[np.void]
    votes: Sequence[Vote]

    @classmethod
    def of(cls, versions: Sequence[Version]) -> Self:
        # False and the level 0 are equal in Python, so a retraction cannot be a key here.
        places: dict[Vote, int] = {}
        fields = np.zeros(len(versions), FIELDS)
        fields["vote"] = [
            RETRACTION if each.vote is False else places.setdefault(each.vote, len(places) + 1) for each in versions
        ]
        fields["kind"] = [each.kind for each in versions]
        for name in ("rater", "stamp", "name", "trial"):
            place = Version._fields.index(name)
            fields[name] = np.array([each[place] for each in versions], f"S{FIELDS[name].itemsize}").view(FIELDS[name])
        return cls(pl.Series([each.item for each in versions], dtype=pl.String), fields, [False, *places])

    def __len__(self) -> int:
        return len(self.fields)

    def by_shard(self, shards: int) -> list["Versions"]:
        """A version with no item goes to every shard. A row may have had another item, so the others retract it."""
        if shards == 1:
            return [self]
        distinct = self.items.unique()
        homes = [shard_of(item.encode(), shards) if item else EVERY_SHARD for item in distinct]
        home = self.items.replace_strict(distinct, homes, return_dtype=pl.Int8).to_numpy()
        may_have_moved = np.isin(self.fields["kind"], (Kind.ROW, Kind.RESENT_ROW)) & ~self.fields["is_new_row"]
        parts = []
        for shard in range(shards):
            own = np.flatnonzero((home == shard) | (home == EVERY_SHARD))
            elsewhere = np.flatnonzero(may_have_moved & (home != shard) & (home != EVERY_SHARD))
            fields = self.fields[np.concatenate([own, elsewhere])]
            fields["vote"][len(own) :] = RETRACTION
            parts.append(Versions(self.items.gather(own).extend_constant("", len(elsewhere)), fields, self.votes))
        return parts


class Calls:
    """Versions in the order of their pages. Much of Redis's work is for each page, so a call should meet few."""

    def __init__(self, versions: Versions) -> None:
        raters = np.ascontiguousarray(versions.fields["rater"]).view(">u4")[:: DIGEST_BYTES // 4]
        order = np.argsort(versions.items.hash().to_numpy() << np.uint64(24) | raters >> 8)
        runs = versions.items.gather(order).rle().struct
        self._items: list[str] = runs.field("value").to_list()
        self._item_numbers = np.repeat(np.arange(len(self._items)), runs.field("len").to_numpy())
        self._fields = versions.fields.take(order)
        self._votes = versions.votes

    def arguments(self, start: int, count: int) -> list[int | bytes]:
        """Those of the script for up to `count` versions. Lua counts from 1."""
        fields = self._fields[start : start + count]
        item_numbers = self._item_numbers[start : start + count]
        votes, vote_numbers = np.unique(fields["vote"], return_inverse=True)
        return [
            len(fields),
            pack(self._items[item_numbers[0] : item_numbers[-1] + 1]),
            pack([self._votes[place] for place in votes.tolist()]),
            (item_numbers - item_numbers[0] + 1).astype(">u2").tobytes(),
            (vote_numbers + 1).astype(">u2").tobytes(),
            fields["kind"].tobytes(),
            fields["rater"].tobytes(),
            fields["stamp"].tobytes(),
            _unless_empty(fields["name"].tobytes()),
            _unless_empty(fields["trial"].tobytes()),
        ]


def _unless_empty(digests: bytes) -> bytes:
    return b"" if digests == bytes(len(digests)) else digests
