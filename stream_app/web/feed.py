"""Server-sent events. All streams read one bounded ring at their own pace, so a slow one holds no queue."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from itertools import islice

import msgspec
from aiohttp import web

from stream_app.errors import PunditError
from stream_app.store.publisher import RECENT_CHANGES
from stream_app.store.reader import Reader
from stream_app.web.cache import in_thread
from stream_app.web.connections import within_file_limit
from stream_app.web.messages import RECENT_EVENTS, EventsQuery

STREAMS = 500
SHARE_OF_FILES = 0.5  # less than all connections may take, which leaves room for other requests
STREAM_SECONDS = 3600.0  # then a stream ends, so that one that nobody reads gives up its place
RING_EVENTS = 1000
RING_BYTES = 8 * 2**20
POLL_SECONDS = 0.1
KEEPALIVE_SECONDS = 10.0
STALL_SECONDS = 30.0
GAP = b"event: gap\ndata: {}\n\n"
HEADERS = {"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}


class Frame(msgspec.Struct, gc=False):
    cursor: str
    board: str | None  # None: for every stream
    text: bytes

    def is_for(self, board: str | None) -> bool:
        return board is None or self.board in (None, board)


class _OfBoard(msgspec.Struct):
    board: str


class Feed:
    """The latest ranking changes, numbered as they come. Redis is polled only while a stream is open."""

    def __init__(self, reader: Reader, on_news: Callable[[], None]) -> None:
        self.streams = 0
        self._most = within_file_limit(STREAMS, SHARE_OF_FILES)
        self._reader, self._on_news = reader, on_news
        self._ring: deque[Frame] = deque()
        self._ring_bytes = 0
        self._end = 0  # the number of the next frame
        self._polled = asyncio.Event()  # set after a poll with news, and then replaced
        self._poller: asyncio.Task[None] | None = None
        self._starting = asyncio.Lock()

    async def stream(self, request: web.Request, query: EventsQuery) -> web.StreamResponse:
        if self.streams >= self._most:
            raise web.HTTPTooManyRequests(text=f"{self._most} event streams are open.", headers={"Retry-After": "5"})
        self.streams += 1
        response = web.StreamResponse(headers=HEADERS)
        try:
            await self._start_polling()
            position = self._start_of(query, request.headers.get("Last-Event-ID"))
            await response.prepare(request)
            await self._follow(response, position, query.board)
        except TimeoutError, ConnectionError:
            if request.transport:
                request.transport.abort()  # closing would wait for the reader to take what is buffered
        finally:
            self.streams -= 1
        return response

    @property
    def _first(self) -> int:
        return self._end - len(self._ring)

    def _start_of(self, query: EventsQuery, last_seen: str | None) -> int:
        numbered = enumerate(self._ring, self._first)
        if last_seen:
            return next((number + 1 for number, frame in numbered if frame.cursor == last_seen), self._first - 1)
        wanted = deque((number for number, frame in numbered if frame.is_for(query.board)), query.recent)
        return wanted[0] if wanted else self._end

    async def _follow(self, response: web.StreamResponse, position: int, board: str | None) -> None:
        text, written = b"retry: 1000\n\n", 0.0
        ends_at = time.monotonic() + STREAM_SECONDS
        while time.monotonic() < ends_at:
            if text or time.monotonic() - written >= KEEPALIVE_SECONDS:
                async with asyncio.timeout(STALL_SECONDS):
                    await response.write(text or b": alive\n\n")
                written = time.monotonic()
            # A write that fits the socket's buffer does not yield, and pages must not wait for 100 streams.
            await (self._polled.wait() if position == self._end else asyncio.sleep(0))
            text, position = self._next(position, board)

    def _next(self, position: int, board: str | None) -> tuple[bytes, int]:
        """The next text for a stream at `position`, if any, and its position after that."""
        if position < self._first:
            return GAP, self._end
        for number, frame in enumerate(islice(self._ring, position - self._first, None), position):
            if frame.is_for(board):
                return frame.text, number + 1
        return b"", self._end

    async def _start_polling(self) -> None:
        async with self._starting:
            if self._poller is None or self._poller.done():
                latest = await in_thread(lambda: self._reader.changes(None, RECENT_EVENTS))
                self._ring.clear()
                self._ring_bytes = 0
                self._append(latest)
                self._poller = asyncio.create_task(self._poll())

    async def _poll(self) -> None:
        woken = time.monotonic()
        while self.streams:
            try:
                news = await in_thread(self._read_on)
            except PunditError:
                news = []  # streams stay open through an outage, and go on from the same cursor
            if len(news) >= RECENT_CHANGES:  # all that Redis keeps, so it may have dropped some since the last poll
                self._push(Frame("", None, GAP))
            if news or time.monotonic() - woken >= KEEPALIVE_SECONDS:
                self._on_news()
                self._append(news)
                self._polled.set()
                self._polled, woken = asyncio.Event(), time.monotonic()
            await asyncio.sleep(POLL_SECONDS)

    def _read_on(self) -> list[tuple[str, bytes]]:
        return self._reader.changes(self._ring[-1].cursor if self._ring else None, RING_EVENTS)

    def _append(self, changes: list[tuple[str, bytes]]) -> None:
        for cursor, event in changes:
            text = b"id: %b\nevent: ranking_changed\ndata: %b\n\n" % (cursor.encode(), event)
            self._push(Frame(cursor, msgspec.json.decode(event, type=_OfBoard).board, text))

    def _push(self, frame: Frame) -> None:
        self._ring.append(frame)
        self._ring_bytes += len(frame.text)
        self._end += 1
        while len(self._ring) > RING_EVENTS or (self._ring_bytes > RING_BYTES and len(self._ring) > 1):
            self._ring_bytes -= len(self._ring.popleft().text)
