"""An alert as commands and the API show it."""

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from msgspec import Struct, field

from stream_app.settings import Scale
from stream_app.store.alerts import StoredAlert
from stream_app.store.excluded import are_excluded
from stream_app.store.ratings.exclusions import Period
from stream_app.store.reader import Reader
from stream_app.trust.commands import exclude_command

if TYPE_CHECKING:
    from core.bursts import Burst

SECOND = 10**6  # in the unit of stored times
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Alert(Struct):
    """The item's ratings with `from` <= ts < `to` are unlike its past. `exclude` is the command that takes them out."""

    id: str
    item: str
    title: str | None
    start: str = field(name="from")
    end: str = field(name="to")
    ratings: int
    mean: float
    usual_mean: float
    exclude: str
    excluded: bool = False  # whether one exclusion of the item covers the whole period


def alert_of(item: str, burst: Burst, scale: Scale) -> StoredAlert:
    """Its id stays the same when the same ratings are read again."""
    from xxhash import xxh3_64_hexdigest

    mean, usual_mean = (round(scale.min + (scale.max - scale.min) * x, 4) for x in (burst.mean, burst.usual_mean))
    alert_id = xxh3_64_hexdigest(f"{burst.start}:{item}".encode())
    return StoredAlert(alert_id, item, burst.start, burst.end, burst.ratings, mean, usual_mean)


def shown(alert: StoredAlert, title: str | None = None, excluded: bool = False) -> Alert:
    start = iso(alert.start)
    end = iso(alert.end)
    command = exclude_command(alert.item, start, end)
    return Alert(
        alert.id, alert.item, title, start, end, alert.ratings, alert.mean, alert.usual_mean, command, excluded
    )


def titled(reader: Reader, alerts: list[StoredAlert]) -> list[Alert]:
    """The service's alerts, with their items' titles and whether they are excluded."""
    if not (alerts and (layout := reader.layout())):
        return []
    periods = [Period(alert.item, alert.start * SECOND, alert.end * SECOND) for alert in alerts]
    titles = reader.titles([alert.item for alert in alerts])
    return list(map(shown, alerts, titles, are_excluded(reader.redis, layout, periods)))


def iso(seconds: float, timespec: str = "seconds") -> str:
    """
    >>> iso(86_400)
    '1970-01-02T00:00:00Z'
    """
    return (EPOCH + timedelta(seconds=seconds)).isoformat(timespec=timespec).replace("+00:00", "Z")
