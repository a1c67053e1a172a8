"""Two exact operations on millions of ids. Hashes do the bulk, several times sooner than a group-by."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

PART_ROWS = 2**17  # few enough for temporary arrays to stay in the processor's cache


def may_repeat(keys: pl.DataFrame) -> pl.Series:
    """True for every row that occurs again, and for a few others."""
    row_bits = np.uint64(2 ** keys.height.bit_length() - 1)
    tagged = np.arange(keys.height, dtype=np.uint64)  # a row's number, under the high bits of its hash
    for part in _parts(keys.height):
        tagged[part] |= keys[part].hash_rows().to_numpy() & ~row_bits
    tagged.sort()
    repeats = np.zeros(keys.height, bool)
    for part in _parts(keys.height - 1):
        these, following = tagged[:-1][part], tagged[1:][part]
        alike = np.flatnonzero((these ^ following) <= row_bits)
        repeats[these[alike] & row_bits] = repeats[following[alike] & row_bits] = True
    return pl.Series(repeats)


def coded(ids: pl.Series) -> tuple[list[str], NDArray[np.int32]]:
    """The distinct ids in order, and each row's place among them.

    >>> coded(pl.Series(["b", "a", "b"]))
    (['a', 'b'], array([1, 0, 1], dtype=int32))
    """
    # One id holds each slot of a hash table. Only the rows that differ from their slot's holder are looked up.
    size = 2 ** min(len(ids).bit_length(), 22)
    codes, table = np.empty(len(ids), np.int32), np.zeros(size, np.uint32)
    for part in _parts(len(ids)):
        codes[part] = ids[part].hash().to_numpy() & np.uint64(size - 1)
        table[codes[part]] = np.arange(part.start, part.stop) + 1
    used = np.flatnonzero(table)
    holders = ids.gather(table[used] - 1).rechunk()
    table[used] = np.arange(len(used))
    wrong = np.empty(len(ids), bool)
    for part in _parts(len(ids)):
        codes[part] = guesses = table[codes[part]]
        wrong[part] = (holders.gather(guesses) != ids[part]).to_numpy()
    others = ids.filter(pl.Series(wrong))
    names = pl.concat([holders, others.unique()]).sort()
    kind = pl.Enum(names)
    places = holders.cast(kind).to_physical().to_numpy()
    for part in _parts(len(ids)):
        codes[part] = places[codes[part]]
    codes[wrong] = others.cast(kind).to_physical().to_numpy()
    return names.to_list(), codes


def _parts(length: int) -> list[slice]:
    return [slice(start, min(start + PART_ROWS, length)) for start in range(0, length, PART_ROWS)]
