"""Runs the HTTP interface beside a worker, or alone."""

import asyncio
import logging
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from aiohttp import web

from stream_app.errors import PunditError
from stream_app.settings import Http, Settings
from stream_app.store.status import WorkerStatus
from stream_app.web.app import make_app
from stream_app.web.connections import Connections, log_loop_error
from stream_app.web.guard import is_loopback

log = logging.getLogger(__name__)


@contextmanager
def serve_in_thread(settings: Settings, probe: Callable[[], WorkerStatus] | None = None) -> Iterator[int]:
    """Serve on a thread and loop of its own, and yield the port. `probe` gives the worker's status at once."""
    with _listen(settings.http) as listener:
        if not settings.http.token and not is_loopback(settings.http.host):
            log.warning("Anyone who reaches %s can read every board. Set http.token to stop that.", settings.http.host)
        loop = asyncio.new_event_loop()
        loop.set_exception_handler(log_loop_error)
        thread = threading.Thread(target=loop.run_forever, name="web", daemon=True)
        connections = Connections()
        runner = web.AppRunner(make_app(settings, probe, connections), handler_cancellation=True, shutdown_timeout=0.1)
        thread.start()
        try:
            asyncio.run_coroutine_threadsafe(runner.setup(), loop).result()
            assert runner.server
            accepting = asyncio.run_coroutine_threadsafe(connections.accept(listener, runner.server), loop)
            try:
                yield listener.getsockname()[1]
            finally:
                accepting.cancel()
        finally:
            asyncio.run_coroutine_threadsafe(_stop(runner, connections), loop).result()
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()


def url_of(http: Http, port: int) -> str:
    return f"http://[{http.host}]:{port}/" if ":" in http.host else f"http://{http.host}:{port}/"


def _listen(http: Http) -> socket.socket:
    family = socket.AF_INET6 if ":" in http.host else socket.AF_INET
    try:
        return socket.create_server((http.host, http.port), family=family, backlog=1024)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise PunditError(
            f"Cannot serve HTTP on {http.host}:{http.port}: {cause}. Choose another http.host or http.port."
        ) from None


async def _stop(runner: web.AppRunner, connections: Connections) -> None:
    await runner.cleanup()
    connections.drop_all()
    reads = asyncio.all_tasks() - {asyncio.current_task()}
    for task in reads:
        task.cancel()
    await asyncio.gather(*reads, return_exceptions=True)
