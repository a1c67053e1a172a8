"""Counterparts of the papers' figures. matplotlib is optional, so it is imported only once a plot is wanted."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from stream_app.errors import BadInput, PunditError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FORMATS = (".png", ".svg", ".pdf")
STYLE = {
    "text.parse_math": False,  # users' names stay text
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "legend.fontsize": 9,
}


def check_plot(path: Path | None) -> None:
    """Refuse before the work, not after it."""
    if path is None:
        return
    if path.suffix.lower() not in FORMATS:
        raise BadInput(f"--plot {path} must end in one of {', '.join(FORMATS)}.")
    if not path.parent.is_dir():
        raise BadInput(f"--plot {path}: the folder {path.parent} does not exist.")
    if not find_spec("matplotlib"):
        raise PunditError("--plot needs matplotlib. Install it with: pip install 'pundit-stream[plot]'")


@contextmanager
def panels(path: Path, rows: int, columns: int) -> Iterator[list[Axes]]:
    """Axes to draw on, row by row. The figure is saved on leaving."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")  # a letter that the font lacks is drawn as a box
        figure = Figure(figsize=(5 * columns, 3.8 * rows), layout="constrained", dpi=120)
        yield list(figure.subplots(rows, columns, squeeze=False).flat)
        try:
            figure.savefig(path)
        except OSError as error:
            raise BadInput(f"Cannot write {path}: {error.strerror}.") from None


def log_scale(axes: Axes, *, x: bool = False, y: bool = False) -> None:
    """With plain labels, as matplotlib's own need the mathematical text that is turned off."""
    from matplotlib.ticker import LogLocator, NullFormatter

    for wanted, scale, axis in ((x, axes.set_xscale, axes.xaxis), (y, axes.set_yscale, axes.yaxis)):
        if wanted:
            scale("log")
            low, high = axis.get_view_interval()
            axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
            axis.set_major_formatter("{x:,.10g}")
            axis.set_minor_formatter(NullFormatter())
