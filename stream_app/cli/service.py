"""Commands that run the service."""

from typing import Annotated

from typer import Option

from stream_app.cli.options import RankingOptions, grouped


@grouped
def worker(
    ranking: RankingOptions,
    accept_loss: Annotated[bool, Option("--accept-loss", help="Go on though records are gone from Kafka.")] = False,
    accept_rejects: Annotated[bool, Option("--accept-rejects", help="Go on though the first records are bad.")] = False,
) -> None:
    """Run a worker: read ratings from Kafka, keep them in Redis, and rank."""
    import signal
    import sys

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # until the worker has something to finish
    settings = ranking.settings()

    from stream_app.ingest.worker import run_worker
    from stream_app.logs import configure_logging

    configure_logging()
    run_worker(settings, accept_loss=accept_loss, accept_rejects=accept_rejects)
