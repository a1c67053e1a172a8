"""Many versions of ratings as arrays, and their way to the shards and into the calls of lua/write_ratings.lua."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_app.store.encoding import (
    DETAILED,
    DIGEST_BYTES,
    HAS_NAME,
    HAS_TRIAL,
    RETRACTION,
    STAMP_BYTES,
    Kind,
    Version,
    pack,
)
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
HEAD = np.dtype([("rater", DIGEST), ("lead", np.uint8), ("stamp", f"V{STAMP_BYTES}")])  # of an entry
RATER = np.dtype([("position", ">u4"), ("tag", "V4"), ("rest", "V4")])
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

    def by_shard(self, shards: int) -> list["Versions"]:
        """A version with no item goes to every shard. A row may have had another item, so the others retract it."""
        if shards == 1:
            return [self]
        distinct = self.items.unique()
        homes = [shard_of(item.encode(), shards) if item else EVERY_SHARD for item in distinct]
        home = self.items.replace_strict(distinct, homes, return_dtype=pl.Int8).to_numpy()
        may_have_moved = (self.fields["kind"] == Kind.ROW) & ~self.fields["is_new_row"]
        parts = []
        for shard in range(shards):
            own = np.flatnonzero((home == shard) | (home == EVERY_SHARD))
            elsewhere = np.flatnonzero(may_have_moved & (home != shard) & (home != EVERY_SHARD))
            fields = self.fields[np.concatenate([own, elsewhere])]
            fields["vote"][len(own) :] = 0
            parts.append(Versions(self.items.gather(own).extend_constant("", len(elsewhere)), fields, self.votes))
        return parts


class Calls:
    """Versions in the order of their pages. Much of Redis's work is for each page, so a call should meet few."""

    def __init__(self, versions: Versions) -> None:
        positions = versions.fields["rater"].view(RATER)["position"]
        order = np.argsort(versions.items.hash().to_numpy() << np.uint64(32) | positions)
        runs = versions.items.gather(order).rle().struct
        self._items: list[str] = runs.field("value").to_list()
        self._run_ends = runs.field("len").cast(pl.Int64).cum_sum().to_numpy()
        self._fields = versions.fields.take(order)
        self._votes = versions.votes
        self._levels = np.array([vote[0] if len(vote) == 1 else DETAILED for vote in versions.votes], np.uint8)

    def arguments(self, start: int, count: int) -> list[int | bytes]:
        """Those of the script for up to `count` versions."""
        fields = self._fields[start : start + count]
        first, last = np.searchsorted(self._run_ends, [start, start + len(fields) - 1], "right")
        run_ends = np.minimum(self._run_ends[first : last + 1] - start, len(fields))
        places, vote_numbers = np.unique(fields["vote"], return_inverse=True)
        votes = [self._votes[place] for place in places.tolist()]
        has_name = _is_given(fields["name"])
        has_trial = _is_given(fields["trial"])
        heads = self._heads(fields, has_name, has_trial)
        details = [len(vote).to_bytes(2) + vote for vote in votes] if heads["lead"].max() >= DETAILED else []
        decoded = [vote[0] if len(vote) == 1 else vote or False for vote in votes]
        return [
            len(fields),
            pack([self._items[first : last + 1], run_ends.tolist(), decoded, details]),
            heads.tobytes(),
            fields["rater"].view(RATER)["position"].tobytes(),
            fields["rater"].view(RATER)["tag"].tobytes(),
            (vote_numbers + 1).astype(">u2").tobytes(),  # Lua counts from 1
            fields["kind"].tobytes(),
            fields["name"].tobytes() if has_name.any() else b"",
            fields["trial"].tobytes() if has_trial.any() else b"",
        ]

    def _heads(
        self, fields: NDArray[np.void], has_name: NDArray[np.bool_], has_trial: NDArray[np.bool_]
    ) -> NDArray[np.void]:
        kind = np.where(fields["kind"] < Kind.OF_USER, fields["kind"], Kind.UNNAMED)
        flags = kind + HAS_NAME * has_name + HAS_TRIAL * has_trial
        heads = np.empty(len(fields), HEAD)
        heads["rater"] = fields["rater"]
        heads["lead"] = np.where(flags, DETAILED + flags, self._levels[fields["vote"]])
        heads["stamp"] = fields["stamp"]
        return heads


def _is_given(digests: NDArray[np.void]) -> NDArray[np.bool_]:
    words = digests.view([("high", "u8"), ("low", "u4")])
    is_given: NDArray[np.bool_] = (words["high"] | words["low"]) != 0
    return is_given
