"""A dry run's report, as `pundit check` prints it."""

from stream_app.cli.checking import Report
from stream_app.cli.checking_catalog import CatalogReport
from stream_app.output import print_table, say


def print_report(report: Report) -> None:
    _print_opening(report)
    say(f"Outcomes: {_counted(report.outcomes)}")
    say(f"Actions: {_counted(report.actions)}")
    say(f"Ratings: {_counted(report.ratings)}")
    if report.weights:
        say("Weights: " + ", ".join(f"{count:,} at {weight}" for weight, count in report.weights.items()))
    say(f"Boards: {_counted(report.boards)}")
    say(f"Rejected: {_counted(report.rejected)}")
    if report.examples:
        say()
        headers = ["Action", "Item", "Rater", "Rating", "Time", "Boards"]
        rows = [[e.action, e.item, e.rater, e.rating, e.time, " ".join(e.boards)] for e in report.examples]
        print_table(headers, [[cell or "" for cell in row] for row in rows], left=headers)
    _print_closing(report)
    if report.catalog:
        say()
        print_catalog_report(report.catalog)


def print_catalog_report(report: CatalogReport) -> None:
    _print_opening(report)
    say(f"Products: listed {report.listed:,}, filtered {report.filtered:,}, variants {report.variants:,}")
    more = report.board_count - len(report.boards)
    say(f"Boards: {_counted(report.boards)}" + f", and {more:,} more" * bool(more))
    say(f"Rejected: {_counted(report.rejected)}")
    if report.lacking is not None:
        say(f"Rated items that it lacks: {report.lacking:,}")
    _print_closing(report)


def _print_opening(report: Report | CatalogReport) -> None:
    part = f"all {report.read:,}" if report.read >= report.total else f"{report.read:,} of about {report.total:,}"
    say(f"Read {part} records in {report.source}.")
    say("Fields: " + (", ".join(f"{field} from {name}" for field, name in report.fields.items()) or "none found"))


def _print_closing(report: Report | CatalogReport) -> None:
    if report.rejects:
        say()
    for reject in report.rejects:
        say(f"{reject.place}: {reject.message}")
    say()
    for warning in report.warnings:
        say(f"Note: {warning}")
    say(f"Redis needs about {max(report.redis_bytes / 2**20, 0.1):,.1f} MiB for {report.total:,} such records.")


def _counted(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items()) or "none"
