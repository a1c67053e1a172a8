"""The alerts of a file, over all of its time."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from core.bursts import Timeline, find_bursts
from core.unusual import LEAST_PAST, LEAST_RECENT, sums_of
from stream_app.changes import WHOLE
from stream_app.errors import BadInput
from stream_app.inputs.files.counting import matrix
from stream_app.inputs.files.hashing import coded
from stream_app.inputs.files.histograms import _ratings_of
from stream_app.inputs.files.scan import Scan
from stream_app.inputs.times import SECOND
from stream_app.settings import Settings
from stream_app.trust.alerts import Alert, alert_of, shown

PART_RATINGS = 2**17  # looked at together, which bounds the memory besides the file's own


def alerts_in(found: Scan, settings: Settings, products: pl.DataFrame | None) -> list[Alert]:
    """The one that ends last comes first. Ratings with no time are left out. `products` is the catalogue."""
    if "ts" not in found.changes or found.changes["ts"].is_null().all():
        raise BadInput(f"Alerts need the time of each rating, and {found.name} has none. Name that column with --ts.")
    ratings = _ratings_of(found, settings)
    rows = ratings.rows.filter(action="rate")
    lines = rows["line"]
    parents = _by_item(products, "parent")
    families, codes = coded(pl.Series([parents.get(item, item) for item in ratings.items], dtype=pl.String))
    table = pl.DataFrame(
        {
            "item": codes[ratings.codes[lines.to_numpy()]],
            "second": found.changes["ts"].gather(lines) // SECOND,
            "value": _levels(rows, settings.scale.levels) / (settings.scale.levels - 1),
        }
    )
    bursts = (burst for part in _timelines(table.drop_nulls()) for burst in find_bursts(part))
    alerts = [alert_of(families[burst.item], burst, settings.scale) for burst in bursts]
    alerts.sort(key=lambda alert: (-alert.end, alert.item))
    titles = _by_item(products, "title")
    return [shown(alert, titles.get(alert.item)) for alert in alerts]


def _by_item(products: pl.DataFrame | None, column: str) -> dict[str, str]:
    return {} if products is None else dict(products.select("item", column).drop_nulls().iter_rows())


def _levels(rows: pl.DataFrame, levels: int) -> pl.Series:
    """A rating that is spread over several levels has their mean."""
    level = rows["level"].cast(pl.Float64)
    if "shares" not in rows:
        return level
    means = matrix(rows["shares"].drop_nulls(), levels).astype(np.float64) @ np.arange(levels) / WHOLE
    return level.scatter(rows["shares"].is_not_null().arg_true(), means)


def _timelines(table: pl.DataFrame) -> Iterator[Timeline]:
    """Of whole items each."""
    items = table["item"].to_numpy()
    table = table.filter(np.bincount(items)[items] >= LEAST_PAST + LEAST_RECENT).sort("item", "second")
    items = table["item"].to_numpy()
    starts = np.unique(np.searchsorted(items, items[::PART_RATINGS])).tolist()
    for start, stop in zip(starts, [*starts[1:], len(items)], strict=False):
        part = table[start:stop]
        yield Timeline(items[start:stop].astype(np.int64), part["second"].to_numpy(), sums_of(part["value"]))
