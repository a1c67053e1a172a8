"""Commands that watch a running service."""

import logging
import signal
import threading
from itertools import islice
from typing import Annotated

from stream_app.cli.options import Config
from stream_app.cli.parameters import Option
from stream_app.errors import Outage
from stream_app.output import print_json, say
from stream_app.settings import load_settings

log = logging.getLogger(__name__)


def dashboard(
    config: Config = None,
    host: Annotated[str | None, Option(help="The address to listen on (default: 127.0.0.1).")] = None,
    port: Annotated[int | None, Option(help="The port; 0 takes a free one (default: 6066).")] = None,
) -> None:
    """Serve the dashboard and the read API from Redis, with no worker."""
    from stream_app.logs import configure_logging
    from stream_app.store.reader import Reader
    from stream_app.web.server import serve_in_thread, url_of

    settings = load_settings(config, {"http.host": host, "http.port": port})
    configure_logging()
    stopping = _on_stop_signal()
    try:
        Reader(settings).layout()  # wrong settings stop here; an outage is for the dashboard to show
    except Outage as outage:
        log.warning("%s", outage)
    with serve_in_thread(settings) as bound:
        log.info("Serving %s from %s", url_of(settings.http, bound), settings.redis.address)
        stopping.wait()


def tail(
    config: Config = None,
    board: Annotated[str | None, Option(help="Only this board's events.")] = None,
    changes: Annotated[bool, Option("--changes", help="Only ranking changes.")] = False,
    requests: Annotated[bool, Option("--requests", help="Only requests for ratings.")] = False,
    from_start: Annotated[bool, Option("--from-start", help="Begin with the oldest events that Kafka holds.")] = False,
    follow: Annotated[bool, Option(help="Wait for new events; --no-follow prints those there now and stops.")] = True,
    limit: Annotated[int | None, Option(min=1, help="Stop after this many events.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print each event as one line of JSON.")] = False,
) -> None:
    """Follow the events that the service publishes."""
    from stream_app.cli.tailing import describe, read_events

    settings = load_settings(config)
    chosen = {settings.kafka.changes_topic: changes, settings.kafka.requests_topic: requests}
    topics = [topic for topic, wanted in chosen.items() if wanted] or list(chosen)
    events = read_events(settings, topics, _on_stop_signal(), from_start=from_start or not follow, follow=follow)
    for event in islice((event for event in events if board in (None, event.board)), limit):
        if as_json:
            print_json(event)
        else:
            say(describe(event))


def _on_stop_signal() -> threading.Event:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    return stopping
