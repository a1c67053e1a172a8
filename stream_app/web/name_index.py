"""Items by part of their title or id, whatever the case and accents.

The index lies in parts, and each call of Polars takes one part. In a worker, ingest shares Polars' one thread, and so
never waits for more than one part.
"""

import threading
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import polars as pl
from cachetools import LRUCache, cachedmethod

from stream_app.store.names import Names

MOST_BYTES = 256 * 2**20
ROW_BYTES = 48  # beside its text
ROWS_A_STEP = 16_000
ROWS_A_PART = 16_000
SEARCHES_KEPT = 32
HASHES = 64  # the most parts
# What lower case and Unicode's decomposition leave apart
PLAIN_LETTERS = {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "ς": "σ", "’": "'"}
ORDER = ["closeness", "ratings", "item"]
DESCENDING = [True, True, False]
BEFORE_A_WORD = "\n -_/(:"


class Matches(NamedTuple):
    total: int
    items: list[str]  # the best of them, best first
    parents: dict[str, str]  # of the variants among those


def folded(text: pl.Expr) -> pl.Expr:
    without_accents = text.str.normalize("NFKD").str.to_lowercase().str.replace_all(r"\p{Mn}", "")
    return without_accents.str.replace_many(PLAIN_LETTERS)


class NameIndex:
    def __init__(self, names: Iterable[Names]) -> None:
        self.complete = True  # unless there are more names than fit
        self._found: LRUCache[object, Matches] = LRUCache(SEARCHES_KEPT)  # a page asks its question again and again
        self._lock = threading.Lock()
        pieces: dict[int, list[pl.DataFrame]] = {}  # by hash, which brings an item's id and title together
        size = 0
        for frame in _in_steps(names):
            size += int(frame.estimated_size()) + ROW_BYTES * frame.height
            if size > MOST_BYTES:
                self.complete = False
                break
            hashed = frame.with_columns(hash=pl.col("item").hash() % HASHES)
            for (number,), piece in hashed.partition_by("hash", as_dict=True, include_key=False).items():
                pieces.setdefault(number, []).append(piece)
        self._parts = list(map(_one_row_an_item, _in_parts(pieces)))

    @cachedmethod(lambda self: self._found, lock=lambda self: self._lock)
    def find(self, text: str, limit: int) -> Matches:
        """Those that have every word of the text: the closest first, and among equals the most rated."""
        words = pl.select(folded(pl.lit(text))).item().split()
        if not words:
            return Matches(0, [], {})
        closeness = _closeness(text, " ".join(words))
        longest_first = sorted(set(words), key=len, reverse=True)
        total = 0
        best = []
        for part in self._parts:
            if (matching := _having(part, longest_first)).height:
                total += matching.height
                best.append(_best(matching.with_columns(closeness=closeness), limit))
        if not best:
            return Matches(0, [], {})
        found = _best(pl.concat(best), limit).sort(ORDER, descending=DESCENDING)
        parents = dict(found.select("item", "parent").drop_nulls().iter_rows())
        return Matches(total, found["item"].to_list(), parents)


def _having(part: pl.DataFrame, words: list[str]) -> pl.DataFrame:
    """Each word is looked for only in what the earlier ones left, so that a long text stays cheap."""
    for word in words:
        part = part.filter(pl.col("text").str.contains(word, literal=True))
        if part.is_empty():
            break
    return part


def _closeness(text: str, phrase: str) -> pl.Expr:
    is_the_id = pl.col("item").is_in([text, text.strip()])
    is_a_whole_name = pl.col("text").str.contains(f"\n{phrase}\n", literal=True)
    starts_a_word = pl.col("text").str.contains_any([before + phrase for before in BEFORE_A_WORD])
    return pl.sum_horizontal(is_the_id, is_a_whole_name, starts_a_word)


def _best(matching: pl.DataFrame, limit: int) -> pl.DataFrame:
    """In any order."""
    return matching.bottom_k(limit, by=ORDER, reverse=DESCENDING)


def _in_steps(names: Iterable[Names]) -> Iterator[pl.DataFrame]:
    waiting: list[pl.DataFrame] = []
    for some in names:
        unknown = [None] * len(some.items)
        columns = {
            "item": some.items,
            "title": some.titles or unknown,
            "counts": some.counts or unknown,
            "parent": some.parents or unknown,
        }
        waiting.append(pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.Binary)))
        if sum(frame.height for frame in waiting) >= ROWS_A_STEP:
            yield _decoded(waiting)
            waiting = []
    if waiting:
        yield _decoded(waiting)


def _decoded(frames: list[pl.DataFrame]) -> pl.DataFrame:
    ratings = pl.col("counts").str.json_decode(pl.List(pl.Float64)).list.sum().cast(pl.Float32)
    return pl.concat(frames).cast(pl.String).select("item", "title", "parent", ratings=ratings.fill_null(0))


def _in_parts(pieces: dict[int, list[pl.DataFrame]]) -> Iterator[pl.DataFrame]:
    """Empties `pieces` as it goes, so that the names are not held twice."""
    part: list[pl.DataFrame] = []
    while pieces:
        part += pieces.popitem()[1]
        if not pieces or sum(piece.height for piece in part) >= ROWS_A_PART:
            yield pl.concat(part)
            part = []


def _one_row_an_item(part: pl.DataFrame) -> pl.DataFrame:
    items = part.group_by("item").agg(pl.col("title", "parent", "ratings").max())
    text = pl.format("\n{}\n{}\n", "item", pl.col("title").fill_null(""))
    return items.select("item", "parent", "ratings", text=folded(text))
