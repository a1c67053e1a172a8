"""Commands that run the service."""

import os
import signal
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from stream_app.cli.file_options import FORMS, FileOptions
from stream_app.cli.options import Board, Json, RankingOptions, grouped
from stream_app.output import note, progress

if TYPE_CHECKING:
    from stream_app.embedded.demo import Demo

OPENING_RATINGS = 20_000
RATINGS_A_STEP, STEP_SECONDS = 30, 0.2


@grouped
def worker(
    ranking: RankingOptions,
    accept_loss: Annotated[bool, Option("--accept-loss", help="Go on though records are gone from Kafka.")] = False,
    accept_rejects: Annotated[bool, Option("--accept-rejects", help="Go on though the first records are bad.")] = False,
    skip_batch: Annotated[
        list[str] | None, Option(metavar="TOPIC:PARTITION:OFFSET", help="Go past this batch if it is damaged.")
    ] = None,
) -> None:
    """Run a worker: read ratings from Kafka, keep them in Redis, and rank."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # until the worker has something to finish
    settings = ranking.settings()
    os.environ.setdefault("POLARS_MAX_THREADS", "1")  # batches are small for it, and a worker is meant for one core

    from stream_app.logs import configure_logging
    from stream_app.service.worker import Waivers, run_worker

    configure_logging()
    run_worker(settings, Waivers(accept_loss, accept_rejects, skip_batch or []))


@grouped
def demo(
    reading: FileOptions,
    ranking: RankingOptions,
    files: Annotated[list[Path] | None, Argument(metavar="FILE", help=f"{FORMS} Default: a made-up shop.")] = None,
    stay: Annotated[bool | None, Option(help="Keep running until Ctrl-C (default: on a terminal).")] = None,
    board: Board = None,
    json: Json = False,
) -> None:
    """Run the whole service on embedded servers. No connection setting is used."""
    from msgspec.structs import replace

    from stream_app.cli.boards import published
    from stream_app.cli.reading import read_events
    from stream_app.cli.tables import print_snapshot
    from stream_app.embedded.demo import running_demo
    from stream_app.embedded.synthetic import synthetic_ratings
    from stream_app.inputs.files.events import settings_for_events

    for signum in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(signum, signal.default_int_handler)
    weighing = reading if files else FileOptions(weight="")  # the made-up shop has no weights
    settings = weighing.with_weight(ranking.settings())
    events = read_events(files, settings, reading) if files else None
    total, sent = OPENING_RATINGS if events is None else len(events), 0
    note("Starting Redis, a broker and a worker...")
    with running_demo(settings_for_events(settings)) as service:
        with progress("Ratings through the service", total) as report:
            for chunk in [next(synthetic_ratings(settings, total))] if events is None else events:
                service.send(chunk)
                report(sent := sent + len(chunk))
            service.settle()
        snapshot = published(service.reader, board)
        print_snapshot(replace(snapshot, top=snapshot.top[: snapshot.n]), json)
        if stay or (stay is None and sys.stdout.isatty()):
            _stay(service, keep_rating=events is None)


def _stay(service: Demo, keep_rating: bool) -> None:
    from stream_app.embedded.synthetic import synthetic_ratings

    settings = service.settings
    try:
        note("")
        note(f"Dashboard: http://127.0.0.1:{settings.http.port}")
        note("To try pundit top, needs, status, tail or send in another terminal:")
        note(f"  export PUNDIT_REDIS__URL={settings.redis.url} PUNDIT_KAFKA__BROKERS={settings.kafka.brokers}")
        note("Ctrl-C stops everything.")
        for ratings in synthetic_ratings(settings, RATINGS_A_STEP * keep_rating, seed=2):
            service.send(ratings)
            time.sleep(STEP_SECONDS)
    except KeyboardInterrupt:
        note("Stopped.")
