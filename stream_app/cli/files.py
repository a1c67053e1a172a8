"""Commands that read a file of ratings, or look at the topic."""

from collections.abc import Iterable, Sequence
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from stream_app.cli.file_options import FORMS, FileOptions, Files
from stream_app.cli.options import Board, Config, Json, RankingOptions, Scale, grouped
from stream_app.cli.parameters import Argument, Option
from stream_app.cli.view_options import BoardOptions, CatalogOptions, ViewOptions
from stream_app.errors import BadInput
from stream_app.output import print_json, progress, say
from stream_app.settings import Settings

if TYPE_CHECKING:
    from stream_app.cli.checking import Report
    from stream_app.cli.checking_catalog import CatalogReport


@grouped
def rank(
    files: Files,
    reading: FileOptions,
    view: ViewOptions,
    ranking: RankingOptions,
    board: Board = None,
    json: Json = False,
) -> None:
    """Rank a file's items as the service would, with no servers."""
    from stream_app.cli.reading import read_histograms
    from stream_app.cli.tables import print_snapshot
    from stream_app.ranking.board import snapshot_of

    settings = ranking.settings()
    found = read_histograms(files, settings, reading, board, view)
    snapshot = snapshot_of(found.board, found.items, found.counts, settings, found.titles, by_catalog=found.by_catalog)
    print_snapshot(snapshot, json)


@grouped
def send(
    reading: FileOptions,
    products: CatalogOptions,
    files: Annotated[list[Path] | None, Argument(metavar="FILE", help=f"{FORMS} Optional with --catalog.")] = None,
    scale: Scale = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Send a file's ratings, or a catalogue, to Kafka, keyed by item. Nothing is sent unless all of it is good."""
    from stream_app.cli.producing import topic_for_own_events
    from stream_app.cli.reading import read_events, read_products
    from stream_app.inputs.files.catalog_records import catalog_records

    if not (files or products.catalog):
        raise BadInput("There is nothing to send. Name a FILE of ratings, or give --catalog FILE.")
    settings = RankingOptions(config, scale).settings()
    topic = topic_for_own_events(settings) if files else None
    catalog_topic = _topic_for_products(settings) if products.catalog else None
    catalog = read_products(products.applied_to(settings), reading, products, None, with_records=True)
    records = catalog_records(catalog, settings) if catalog else []
    events = read_events(files, settings, reading, catalog) if files else None

    result: dict[str, object] = {"topic": topic, "sent": len(events or ())}
    if catalog_topic:
        _send(settings, catalog_topic, batched(records, 10_000, strict=False), len(records), "product", quiet=json)
        result["catalog"] = {"topic": catalog_topic, "sent": len(records)}
    if topic and events is not None:
        _send(settings, topic, events, len(events), "event", quiet=json)
    if json:
        print_json(result)


def _topic_for_products(settings: Settings) -> str:
    catalog = settings.catalog
    if not catalog.topic:
        raise BadInput("--catalog needs a topic to send to. Set catalog.topic, here and for the workers.")
    if catalog.format != "json":
        raise BadInput(f"The topic {catalog.topic} has the format {catalog.format}, so we do not write JSON there.")
    return catalog.topic


def _send(
    settings: Settings,
    topic: str,
    chunks: Iterable[Sequence[tuple[bytes | None, bytes]]],
    total: int,
    noun: str,
    *,
    quiet: bool,
) -> None:
    from stream_app.cli.producing import open_topic

    sender = open_topic(settings, topic)
    sent = 0
    with progress(f"Sending to {topic}", total) as report:
        for chunk in chunks:
            sender.send_all(topic, chunk)
            report(sent := sent + len(chunk))
        sender.flush()
    if not quiet:
        say(f"Sent {sent:,} {noun}{'s' * (sent != 1)} to the topic {topic}.")


@grouped
def check(
    reading: FileOptions,
    boards: BoardOptions,
    files: Annotated[list[Path] | None, Argument(metavar="FILE", help=f"{FORMS} Default: the topics.")] = None,
    sample: Annotated[int, Option(min=1, max=1_000_000, help="How many of the topic's records to read.")] = 1000,
    scale: Scale = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Show how the topics or files would be understood, and why any record would be rejected. Changes nothing."""
    from stream_app.cli.check_tables import print_catalog_report, print_report
    from stream_app.cli.checking import check_file, check_topic
    from stream_app.cli.checking_catalog import catalog_report, read_catalog_file

    settings = boards.applied_to(RankingOptions(config, scale).settings())
    catalog = read_catalog_file(reading.applied_to(settings), boards)
    if catalog and not files:
        alone = catalog_report(catalog, None)
        if json:
            print_json({"catalog": alone})
        else:
            print_catalog_report(alone)
        return _require_some_accepted(alone)
    report = (
        check_file(files, settings, reading, catalog) if files else check_topic(reading.applied_to(settings), sample)
    )
    (print_json if json else print_report)(report)
    _require_some_accepted(report)
    if report.catalog:
        _require_some_accepted(report.catalog)


def _require_some_accepted(report: Report | CatalogReport) -> None:
    if report.read and sum(report.rejected.values()) == report.read:
        raise BadInput(f"Every record read from {report.source} would be rejected. Mend the settings or the records.")
