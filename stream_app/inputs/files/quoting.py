"""Polars reads quotes only as RFC 4180 has them, and silently joins rows otherwise. So the rest is mended first."""

import csv
import io
import re

import numpy as np


class BadQuote(Exception):
    """Its arguments are the line within the block, from 0, and the message."""


def mended(data: bytes, separator: str, width: int) -> tuple[bytes, bool]:
    """The same lines in a form that Polars reads rightly, and whether quotes have a meaning in them."""
    if separator == " " and (b"  " in data or b"\n " in data or data.startswith(b" ")):
        return _rewritten(data, separator), True
    if b'"' not in data or (separator == "\t" and _a_row_a_line(data, width)):
        return data, False
    if _well_quoted(data, separator):
        return data, True
    try:
        return _rewritten(_unpadded(data, separator, width), separator), True
    except BadQuote:
        if separator == "\t":  # most TSV knows no quoting
            return data, False
        raise


def _a_row_a_line(tsv: bytes, width: int) -> bool:
    return all(line.count(b"\t") == width - 1 for line in tsv.split(b"\n") if line.strip())


def _well_quoted(data: bytes, separator: str) -> bool:
    """Whether quotes open and close by turns, each at the edge of a value or doubled."""
    codes = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(codes == ord('"'))
    outside = np.concatenate([quotes[::2] - 1, quotes[1::2] + 1])
    strays = codes.take(outside, mode="clip").tobytes().translate(None, separator.encode() + b'"\r\n')
    return len(quotes) % 2 == 0 and not strays


def _unpadded(data: bytes, separator: str, width: int) -> bytes:
    """Without spaces around quoted values."""

    def bare(found: re.Match[bytes]) -> bytes:
        kept = found[1] + found[2]
        if kept != found[0] and b"\n" in kept and found[2].count(separator.encode()) >= width - 1:
            fix = "Close it on its line or, if it is one value, remove the spaces around its quotes"
            line = data.count(b"\n", 0, found.start())
            raise BadQuote(line, f"a quote opens a value that takes in what may be rows. {fix}")
        return kept

    spaces = rf"(?:(?!\{separator})[ \t]|\xc2\xa0)*+"
    return re.sub(rf'(?m)(^|\{separator}){spaces}((?:"[^"]*+")++){spaces}(?=\{separator}|\r|$)'.encode(), bare, data)


def _rewritten(data: bytes, separator: str) -> bytes:
    """As `csv` reads it, for which a quote inside a bare value, as in 12" shelf, is text."""
    lines = io.StringIO(re.sub(r"\r+\n", "\n", data.decode()), newline="\n")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    writer = csv.writer(rewritten := io.StringIO(), delimiter=separator, lineterminator="\n")
    lines_read = 0
    try:
        for row in reader:
            writer.writerow(row)
            lines_read = reader.line_num
    except csv.Error:
        fix = 'Put the whole value in quotes, and double those inside it ("")'
        raise BadQuote(lines_read, f"a quote is out of place. {fix}") from None
    return rewritten.getvalue().encode()
