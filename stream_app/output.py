"""Results go to stdout, as a table or as JSON; progress and notes go to stderr."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import msgspec


def printable(text: str) -> str:
    """Escape what a terminal would act on, so that users' text stays text."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def say(text: str = "") -> None:
    print(printable(text), flush=True)


def note(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def print_json(document: object) -> None:
    print(msgspec.json.encode(document).decode(), flush=True)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], *, left: Sequence[str] = ("Item",)) -> None:
    """Aligned columns: to the right, but for those named in `left`."""
    from rich.cells import cell_len  # rich.table alone would double the time of `pundit top`

    lines = [list(headers), *([printable(str(cell)) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["─" * width for width in widths])
    for line in lines:
        padded = ((cell, " " * (width - cell_len(cell))) for cell, width in zip(line, widths, strict=True))
        cells = (cell + pad if name in left else pad + cell for name, (cell, pad) in zip(headers, padded, strict=True))
        print("  ".join(cells).rstrip())


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """A progress bar on a terminal, nothing elsewhere. Yields a function that takes the amount done so far."""
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(printable(description)), total=total)
        yield lambda done: bar.update(task, completed=done)
