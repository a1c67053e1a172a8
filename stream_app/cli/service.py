"""Commands that run the service."""

import os
import signal
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from stream_app.cli.file_options import FORMS, FileOptions
from stream_app.cli.options import Board, Json, RankingOptions, grouped
from stream_app.cli.parameters import Argument, Option
from stream_app.cli.view_options import BoardOptions
from stream_app.output import note, progress
from stream_app.service.memory import tune_allocators

if TYPE_CHECKING:
    from stream_app.embedded.demo import Demo
    from stream_app.embedded.shop import Shop

STEP_SECONDS = 0.2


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
    tune_allocators()

    from stream_app.logs import configure_logging
    from stream_app.service.worker import Waivers, run_worker

    configure_logging()
    run_worker(settings, Waivers(accept_loss, accept_rejects, skip_batch or []))


@grouped
def demo(
    reading: FileOptions,
    boards: BoardOptions,
    ranking: RankingOptions,
    files: Annotated[list[Path] | None, Argument(metavar="FILE", help=f"{FORMS} Default: a made-up shop.")] = None,
    stay: Annotated[bool | None, Option(help="Keep running until Ctrl-C (default: on a terminal).")] = None,
    board: Board = None,
    json: Json = False,
) -> None:
    """Run the whole service on embedded servers. No connection setting is used."""
    from msgspec.structs import replace

    from stream_app.cli.boards import published
    from stream_app.cli.demo_feed import feed_of_files, feed_of_shop
    from stream_app.cli.tables import print_snapshot
    from stream_app.embedded.demo import running_demo

    for signum in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(signum, signal.default_int_handler)
    feed = feed_of_files(files, reading, boards, ranking, board) if files else feed_of_shop(boards, ranking)
    note("Starting Redis, a broker and a worker...")
    with running_demo(feed.settings) as service:
        with progress("Through the service", len(feed.products) + feed.rating_count) as report:
            service.send(feed.products, feed.settings.catalog.topic)
            sent = len(feed.products)
            for chunk in feed.ratings:
                service.send(chunk)
                report(sent := sent + len(chunk))
            service.settle()
        snapshot = published(service.reader, board)
        print_snapshot(replace(snapshot, top=snapshot.top[: snapshot.n]), json)
        if files and (snapshot.window or snapshot.half_life):
            note("Note: The service ages ratings by the clock. pundit rank goes by a file's newest rating.")
        if stay or (stay is None and sys.stdout.isatty()):
            _stay(service, feed.shop)


def _stay(service: Demo, shop: Shop | None) -> None:
    settings = service.settings
    try:
        note("")
        note(f"Dashboard: http://127.0.0.1:{settings.http.port}")
        if shop:
            note("New ratings keep coming. Watch the board trending, and see this-week and category:Kitchen.")
            note("One product had a review bomb some hours ago: see the dashboard's alerts, or pundit alerts.")
            note("Only this shop's products are on its boards. For your own, run pundit demo FILE.")
        note("To try pundit top, needs, status, tail or send in another terminal:")
        note(f"  export PUNDIT_REDIS__URL={settings.redis.url} PUNDIT_KAFKA__BROKERS={settings.kafka.brokers}")
        note("Ctrl-C stops everything.")
        while True:
            time.sleep(STEP_SECONDS)
            service.send(shop.ratings_until(time.time()) if shop else ())
    except KeyboardInterrupt:
        note("Stopped.")
