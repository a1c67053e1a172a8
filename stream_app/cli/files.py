"""Commands that read a file of ratings, or look at the topic."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from stream_app.cli.file_options import FORMS, FileOptions, Files
from stream_app.cli.options import Board, Config, Json, RankingOptions, Scale, grouped
from stream_app.cli.view_options import ViewOptions
from stream_app.errors import BadInput
from stream_app.output import print_json, print_table, progress, say

if TYPE_CHECKING:
    from stream_app.cli.checking import Report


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
def send(files: Files, reading: FileOptions, scale: Scale = None, config: Config = None, json: Json = False) -> None:
    """Send a file's ratings to Kafka, keyed by item. Nothing is sent unless the whole file is good."""
    from stream_app.cli.producing import open_topic, topic_for_own_events
    from stream_app.cli.reading import read_events

    settings = RankingOptions(config, scale).settings()
    topic = topic_for_own_events(settings)
    events = read_events(files, settings, reading)
    sender, sent = open_topic(settings, topic), 0
    with progress(f"Sending to {topic}", len(events)) as report:
        for chunk in events:
            sender.send_all(topic, chunk)
            report(sent := sent + len(chunk))
        sender.flush()
    if json:
        print_json({"topic": topic, "sent": sent})
    else:
        say(f"Sent {sent:,} {'event' if sent == 1 else 'events'} to the topic {topic}.")


@grouped
def check(
    reading: FileOptions,
    files: Annotated[list[Path] | None, Argument(metavar="FILE", help=f"{FORMS} Default: the ratings topic.")] = None,
    sample: Annotated[int, Option(min=1, max=1_000_000, help="How many of the topic's records to read.")] = 1000,
    scale: Scale = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Show how the topic or a file would be understood, and why any record would be rejected. Changes nothing."""
    from stream_app.cli.checking import check_file, check_topic

    settings = RankingOptions(config, scale).settings()
    report = check_file(files, settings, reading) if files else check_topic(reading.applied_to(settings), sample)
    if json:
        print_json(report)
    else:
        _print_report(report)
    if report.read and sum(report.rejected.values()) == report.read:
        raise BadInput(f"Every record read from {report.source} would be rejected. Mend the settings or the records.")


def _print_report(report: Report) -> None:
    def counted(counts: dict[str, int]) -> str:
        return ", ".join(f"{name} {count:,}" for name, count in counts.items()) or "none"

    part = f"all {report.read:,}" if report.read >= report.total else f"{report.read:,} of about {report.total:,}"
    say(f"Read {part} records in {report.source}.")
    say("Fields: " + (", ".join(f"{field} from {name}" for field, name in report.fields.items()) or "none found"))
    say(f"Outcomes: {counted(report.outcomes)}")
    say(f"Actions: {counted(report.actions)}")
    say(f"Ratings: {counted(report.ratings)}")
    if report.weights:
        say("Weights: " + ", ".join(f"{count:,} at {weight}" for weight, count in report.weights.items()))
    say(f"Boards: {counted(report.boards)}")
    say(f"Rejected: {counted(report.rejected)}")
    if report.examples:
        say()
        headers = ["Action", "Item", "Rater", "Rating", "Time", "Boards"]
        rows = [[e.action, e.item, e.rater, e.rating, e.time, " ".join(e.boards)] for e in report.examples]
        print_table(headers, [[cell or "" for cell in row] for row in rows], left=headers)
    if report.rejects:
        say()
    for reject in report.rejects:
        say(f"{reject.place}: {reject.message}")
    say()
    for warning in report.warnings:
        say(f"Note: {warning}")
    say(f"Redis needs about {max(report.redis_bytes / 2**20, 0.1):,.1f} MiB for {report.total:,} such records.")
