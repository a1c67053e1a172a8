"""The command that lists unusual ratings."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from stream_app.cli.file_options import FORMS, FileOptions
from stream_app.cli.options import Config, Json, RankingOptions, Scale, grouped, require_ids
from stream_app.cli.parameters import Argument, Option
from stream_app.cli.tables import print_columns
from stream_app.cli.view_options import CatalogOptions
from stream_app.errors import BadInput
from stream_app.output import note, print_json, say
from stream_app.settings import Settings

if TYPE_CHECKING:
    from stream_app.trust.alerts import Alert

SHOWN = 50


@grouped
def alerts(
    reading: FileOptions,
    catalog: CatalogOptions,
    files: Annotated[list[Path] | None, Argument(metavar="FILE", help=f"{FORMS} Default: the service.")] = None,
    about: Annotated[str | None, Option("--for", metavar="ITEM", help="Only this item's alerts.")] = None,
    limit: Annotated[int | None, Option(min=1, help=f"Alerts to show (default: {SHOWN}; with --json, all).")] = None,
    scale: Scale = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """List the bursts of ratings that are unlike their item's past, latest first. Changes nothing."""
    require_ids([] if about is None else [about], "item")
    settings = RankingOptions(config, scale).settings()
    found = _of_files(files, settings, reading, catalog) if files else _of_service(settings, reading, catalog)
    found = [alert for alert in found if about in (None, alert.item)]
    if json:
        print_json({"total": len(found), "alerts": found[:limit]})
    else:
        _print_alerts(found[: limit or SHOWN], len(found))


def _of_files(files: list[Path], settings: Settings, reading: FileOptions, catalog: CatalogOptions) -> list[Alert]:
    from stream_app.cli.reading import _scan, read_products
    from stream_app.trust.files import alerts_in

    if reading.counts:
        raise BadInput("Histograms do not say when each rating came. Give a file of single ratings, without --counts.")
    listed = read_products(catalog.applied_to(settings), reading, catalog, None)
    found = _scan(files, settings, reading)
    alerts = alerts_in(found, settings, listed.products if listed else None)
    if untimed := found.changes.filter(action="rate")["ts"].null_count():
        note(f"Note: {untimed:,} of the ratings have no time, and were left out.")
    return alerts


def _of_service(settings: Settings, reading: FileOptions, catalog: CatalogOptions) -> list[Alert]:
    from stream_app.store.alerts import read_alerts
    from stream_app.store.reader import Reader
    from stream_app.trust.alerts import titled

    if reading != FileOptions() or catalog != CatalogOptions():
        raise BadInput("Options such as --item say how to read a FILE. For one item's alerts, use --for ITEM.")
    reader = Reader(settings)
    if not reader.layout():
        raise BadInput(
            f"The namespace {settings.namespace} has no ratings yet. Start pundit worker, check the namespace "
            "setting, or give a FILE."
        )
    if not settings.alerts.enabled:
        note("Note: alerts.enabled is false, so no new alert is raised.")
    return titled(reader, read_alerts(reader.redis))


def _print_alerts(alerts: list[Alert], total: int) -> None:
    if not alerts:
        return say("No unusual ratings.")
    columns = {
        "Item": [alert.item for alert in alerts],
        "Title": [alert.title or "" for alert in alerts],
        "From": [alert.start for alert in alerts],
        "To": [alert.end for alert in alerts],
        "Ratings": [f"{alert.ratings:,}" for alert in alerts],
        "Mean": [f"{alert.mean:.2f}" for alert in alerts],
        "Usual mean": [f"{alert.usual_mean:.2f}" for alert in alerts],
        "Excluded": ["yes" if alert.excluded else "" for alert in alerts],
    }
    filled = {heading: cells for heading, cells in columns.items() if any(cells)}
    print_columns(filled, left=["Item", "Title", "From", "To", "Excluded"])
    say()
    if total > len(alerts):
        say(f"These are the latest {len(alerts):,} of {total:,}. --limit shows more.")
    if counting := [alert for alert in alerts if not alert.excluded]:
        say("An alert changes no count. If you judge a burst to be fake, exclude it. For the first that still counts:")
        say(f"  {counting[0].exclude}")
