"""Carries writes to one shard in short calls, behind the fences of the partitions that they come from.

A fence is a random word that each call checks and replaces, so a call takes effect only straight after the one before
it. That one check shuts out a worker that has lost the partition, notices a Redis that went back in the middle of a
batch, and keeps a batch's tallies from being added twice.
"""

import secrets
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any, Literal

from stream_app import limits
from stream_app.settings import Settings
from stream_app.store.connection import Connection
from stream_app.store.keys import ShardKeys
from stream_app.store.layout import Layout
from stream_app.store.products import in_calls
from stream_app.store.ratings.calls import Calls
from stream_app.store.ratings.encoding import INDEX_PARTS, pack
from stream_app.store.ratings.exclusions import Exclusion, spans
from stream_app.store.ratings.packing import Writes

Purpose = Literal["ingest", "import", "migration", "migration without totals"]

CALL_COST = 4500  # in entries, on one board of five levels. Lua can unpack no more than 8,000 values at once.
ITEM_UPDATES = 2000  # announcements or visibilities a call, on one board
SEARCHED_DIGESTS = 100  # a call
EXCLUSIONS = 200  # a call
DROPPED_KEYS = 1000  # a call
TOO_LONG = 0  # the reply of lua/write_ratings.lua when it has stored nothing


class FenceMoved(Exception):
    """Another worker has claimed a partition, or Redis has lost a call. Read again from the stored offsets."""


def new_fence() -> str:
    return secrets.token_hex(8)


def script_settings(layout: Layout, purpose: Purpose = "ingest") -> bytes:
    """What the scripts over a shard's ratings take as `settings`."""
    return pack(
        {
            "levels": len(layout.scale),
            "trials": limits.BLEND_TRIALS if layout.repeats == "blend" else 0,
            "most_versions": limits.VERSIONS,
            # A migration finds the histograms as they should be, but format 1 had totals only with a fixed board.
            "counts_boards": purpose in ("ingest", "import"),
            "counts_totals": purpose != "migration",
            "live": purpose == "ingest",  # else no ranker is there to be told
        }
    )


class Prepared:
    """One shard's writes, with the calls for its versions laid out."""

    def __init__(self, writes: Writes, settings: Settings) -> None:
        self.writes = writes
        self.calls = Calls(writes.versions)
        # About half of a rating's cost is for each board, and a wide scale adds to it.
        cost_of_one = 1 + len(settings.input.templates) / 2 + settings.scale.levels // 20
        self.ready = list(self.calls.cut(int(CALL_COST / cost_of_one))) if writes.versions else []


class ShardWriter:
    """`fences` has each partition's fence on this shard, and is kept up to date. `persist` may repeat a failed call."""

    def __init__(
        self,
        redis: Connection,
        shard: ShardKeys,
        fences: dict[str, str],
        purpose: Purpose = "ingest",
        persist: Callable[[Callable[[], Any]], Any] = lambda attempt: attempt(),
    ) -> None:
        self.fences = fences
        self._redis = redis
        self._shard = shard
        self._settings = script_settings(Layout.of(redis.settings), purpose)
        self._persist = persist

    def write(self, writes: Writes) -> None:
        self.send(Prepared(writes, self._redis.settings))

    def send(self, prepared: Prepared) -> None:
        writes = prepared.writes
        for boards in _parts(writes.retirements, DROPPED_KEYS):
            self._call("retire_boards", *boards)
        self._search("erase_users", writes.erasures)
        self._write_exclusions(writes.exclusions)
        self._search("retract_reviews", self._write_versions(prepared))
        size = ITEM_UPDATES // (1 + len(self._redis.settings.input.templates))
        for announcements in _parts(writes.announcements, size):
            self._call("write_items", pack(announcements), pack([]))
        for visibilities in _parts(writes.visibilities, ITEM_UPDATES):
            self._call("write_items", pack([]), pack(visibilities))
        are_rows = int(self._redis.settings.catalog.format == "debezium")
        for products in in_calls(writes.products):
            self._call("write_products", pack(products), are_rows, pack([]))
        for history in _parts(writes.catalog_history, ITEM_UPDATES):
            self._call("write_products", pack([]), are_rows, pack(history))

    def finish(self, offsets: Mapping[str, int], tallies: Mapping[str, int]) -> None:
        self._call("finish_batch", pack(offsets), pack(dict(tallies)))

    def drop(self, keys: Sequence[str | bytes]) -> None:
        """Delete keys, but only if Redis still has all that was written before."""
        for together in _parts(keys, DROPPED_KEYS):
            self._call("drop_keys", *together)

    def adopt_totals(self, fixed_boards: Sequence[str]) -> None:
        self._call("adopt_totals", *fixed_boards)

    def restore(self, key: str, fields: Sequence[tuple[bytes, bytes]]) -> None:
        """Write fields of a hash as an export has them."""
        self._call("restore_fields", key, pack(list(chain.from_iterable(fields))))

    def _write_versions(self, prepared: Prepared) -> set[bytes]:
        """Returns the retracted reviews that only the index can find."""
        to_search: set[bytes] = set()
        waiting = deque(prepared.ready)
        while waiting:
            call = waiting.popleft()
            reply = self._call("write_ratings", *call.arguments)
            if reply == TOO_LONG:
                waiting.extendleft(reversed(prepared.calls.halves_of(call)))
                continue
            left, reviews = reply
            to_search.update(reviews)
            if left:
                waiting.appendleft(prepared.calls.rest_of(call, left))
        return to_search

    def _write_exclusions(self, exclusions: Sequence[Exclusion]) -> None:
        """Even one that Redis has already is rechecked, since an earlier try may have stopped halfway."""
        for together in _parts(exclusions, EXCLUSIONS):
            self._call("write_exclusions", pack(together))
        self._search("recheck_users", {each.user for each in exclusions if each.user})
        tasks = [(*span, [b""]) for span in spans(each.period for each in exclusions if each.period)]
        while step := tasks[: -EXCLUSIONS - 1 : -1]:
            left = self._call("recheck_items", pack(step))
            tasks[-len(left) :] = [(*task[:3], paths) for task, paths in zip(step, left, strict=False) if paths]

    def _search(self, script: str, digests: Iterable[bytes]) -> None:
        by_part = defaultdict(list)
        for digest in digests:
            by_part[digest[3] % INDEX_PARTS].append(digest)
        for neighbours in by_part.values():
            for together in _parts(neighbours, SEARCHED_DIGESTS):
                cursor = self._call(script, 0, *together)
                while cursor:
                    cursor = self._call(script, cursor, *together)

    def _call(self, script: str, *arguments: object) -> Any:
        following = new_fence()
        fence = pack([list(self.fences), list(self.fences.values()), following])
        run = partial(self._redis.run, script, [self._shard.fences], self._shard.prefix, self._settings, fence)
        reply = self._persist(partial(run, *arguments))
        if reply is None:
            raise FenceMoved
        self.fences.update(dict.fromkeys(self.fences, following))
        return reply


def _parts[T](whole: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (whole[start : start + size] for start in range(0, len(whole), size))
