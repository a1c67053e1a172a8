"""Bounds the number of HTTP connections and their time, so that clients cannot take what the worker needs.

A full server does not turn newcomers away, since the next one may be a health probe. It drops the connection that has
been quiet the longest. Event streams are never dropped for that, so they get only a part of the places.
"""

import asyncio
import resource
import socket
from typing import Any, cast

from aiohttp import web
from aiohttp.typedefs import Handler

from stream_app.web.quiet_log import quiet_logger

CONNECTIONS = 1000
SHARE_OF_FILES = 0.6
FIRST_REQUEST_SECONDS = 10.0
IDLE_SECONDS = 75.0  # longer than the minute for which many proxies reuse a connection
ACCEPT_PAUSE_SECONDS = 0.1
log = quiet_logger(__name__)


def within_file_limit(wanted: int, share: float) -> int:
    """`wanted`, or that share of the files that this process may open, if that is less."""
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return wanted if limit == resource.RLIM_INFINITY else min(wanted, int(limit * share))


def log_loop_error(_: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """In place of asyncio's handler, which writes a traceback for every connection that fails."""
    log.error("The HTTP server met an error: %s", context["message"], exc_info=context.get("exception"))


class Connections:
    def __init__(self) -> None:
        self._most = within_file_limit(CONNECTIONS, SHARE_OF_FILES)
        self._open: set[asyncio.Transport] = set()
        self._deadlines: dict[asyncio.Transport, asyncio.TimerHandle] = {}  # of all but streams, longest quiet first

    async def accept(self, listener: socket.socket, server: web.Server) -> None:
        """Until cancelled. One at a time: asyncio's own server takes a whole backlog before any can be dropped."""
        loop = asyncio.get_running_loop()
        listener.setblocking(False)
        while True:
            try:
                client, _ = await loop.sock_accept(listener)
                self._make_room()
                await loop.connect_accepted_socket(lambda: _Protocol(server, self), client)
            except OSError as error:
                log.warning("Cannot accept an HTTP connection: %s.", error.strerror)
                await asyncio.sleep(ACCEPT_PAUSE_SECONDS)

    @web.middleware
    async def middleware(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        transport = cast(asyncio.Transport, request.transport)
        if request.match_info.route.name == "events":
            self._clear_deadline(transport)  # a stream keeps its own time
        else:
            self._set_deadline(transport, IDLE_SECONDS)
        try:
            return await handler(request)
        finally:
            self._set_deadline(transport, IDLE_SECONDS)  # to take the answer, and to send the next request whole

    def opened(self, transport: asyncio.Transport) -> None:
        self._open.add(transport)
        self._set_deadline(transport, FIRST_REQUEST_SECONDS)

    def closed(self, transport: asyncio.Transport) -> None:
        self._open.discard(transport)
        self._clear_deadline(transport)

    def drop_all(self) -> None:
        for transport in list(self._open):
            self._drop(transport)

    def _make_room(self) -> None:
        if len(self._open) >= self._most and self._deadlines:
            log.warning("%d HTTP connections are open. Each new one replaces the longest quiet.", self._most)
            self._drop(next(iter(self._deadlines)))

    def _drop(self, transport: asyncio.Transport) -> None:
        self.closed(transport)
        transport.abort()  # closing would wait for the client to take what is buffered

    def _set_deadline(self, transport: asyncio.Transport, seconds: float) -> None:
        self._clear_deadline(transport)
        if transport in self._open:
            self._deadlines[transport] = asyncio.get_running_loop().call_later(seconds, self._drop, transport)

    def _clear_deadline(self, transport: asyncio.Transport) -> None:
        if deadline := self._deadlines.pop(transport, None):
            deadline.cancel()


class _Protocol(web.RequestHandler):
    """aiohttp's HTTP protocol, which also reports when its connection opens and closes."""

    def __init__(self, server: web.Server, connections: Connections) -> None:
        loop = asyncio.get_running_loop()
        super().__init__(server, loop=loop, logger=log, access_log=None, auto_decompress=False)  # type: ignore[arg-type]
        self._connections = connections

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._reported = cast(asyncio.Transport, transport)  # aiohttp forgets it before it has closed
        self._connections.opened(self._reported)
        super().connection_made(transport)

    def connection_lost(self, exc: BaseException | None) -> None:
        self._connections.closed(self._reported)
        super().connection_lost(exc)
