"""Commands that check, save, restore and convert what Redis holds."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from stream_app.cli.options import Config, Json
from stream_app.cli.parameters import Argument
from stream_app.errors import PunditError
from stream_app.output import note, print_json, print_table, progress, say
from stream_app.settings import load_settings

if TYPE_CHECKING:
    from stream_app.store.connection import Connection
    from stream_app.store.layout import Layout

SHOWN = 20


def audit(config: Config = None, json: Json = False) -> None:
    """Recount the histograms from the stored ratings."""
    from stream_app.store.backup import audit

    with progress("Recounting") as advance:
        result = audit.audit(_existing(config), advance)
    if json:
        print_json(result)
    elif result.differences:
        rows = [(d.board, d.item, d.stored, d.recounted) for d in result.differences[:SHOWN]]
        print_table(["Board", "Item", "Stored", "Recounted"], rows, left=["Board", "Item"])
    else:
        say(f"All {result.histograms:,} histograms agree with the {result.ratings:,} stored ratings.")
    if result.busy:
        note(f"Not checked, as they are large and kept changing: {', '.join(result.busy[:SHOWN])}.")
    if result.differences:
        raise PunditError(
            f"{len(result.differences):,} of {result.histograms:,} histograms differ from the stored ratings. "
            "pundit export, then pundit import into a new namespace, rebuilds them."
        )


def export(
    file: Annotated[Path, Argument(help="The file to write.")], config: Config = None, json: Json = False
) -> None:
    """Save all ratings with their offsets."""
    from stream_app.store.backup.exporting import export_to

    with progress("Exporting") as advance:
        entries, offsets = export_to(file, _existing(config), advance)
    _report(f"Saved {entries:,} entries to {file}.", entries, offsets, json)


def import_(
    file: Annotated[Path, Argument(help="A file from export.")], config: Config = None, json: Json = False
) -> None:
    """Restore an export into an empty namespace. Shards and fixed boards may differ."""
    from stream_app.store.backup.importing import import_from
    from stream_app.store.connection import Connection
    from stream_app.store.layout import check_server

    redis = Connection(load_settings(config))
    check_server(redis)
    with progress("Importing") as advance:
        entries, offsets = import_from(file, redis, advance)
    topic = redis.settings.kafka.ratings_topic
    if f"{topic}:0" in offsets:
        outlook = "Workers will read on from where the export ended."
    else:
        outlook = f"The export holds nothing of the topic {topic}, so workers will read that from its start."
    _report(f"Restored {entries:,} entries. {outlook}", entries, offsets, json)


def migrate(config: Config = None, json: Json = False) -> None:
    """Convert what release 0.1.0 stored in Redis, in place. Stop its workers first."""
    from stream_app.store.backup import migration
    from stream_app.store.layout import FORMAT, check_server

    redis, layout = _with_layout(config)
    check_server(redis)
    with progress("Migrating") as advance:
        entries = migration.migrate(redis, layout, advance)
    if json:
        print_json({"entries": entries, "format": FORMAT})
    else:
        say(f"Moved {entries:,} entries. The namespace {redis.settings.namespace} is in format {FORMAT}.")


def _with_layout(config: Config) -> tuple[Connection, Layout]:
    from stream_app.store.connection import Connection
    from stream_app.store.layout import stored_layout

    redis = Connection(load_settings(config))
    if not (layout := stored_layout(redis)):
        raise PunditError(f"The namespace {redis.settings.namespace} is empty. Check redis.url and namespace.")
    return redis, layout


def _existing(config: Config) -> Connection:
    from stream_app.store.layout import require_usable

    redis, layout = _with_layout(config)
    require_usable(redis, layout)
    return redis


def _report(text: str, entries: int, offsets: dict[str, int], json: bool) -> None:
    if json:
        print_json({"entries": entries, "offsets": offsets})
    else:
        say(text)
