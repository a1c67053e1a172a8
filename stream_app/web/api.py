"""The answers of the read API, from short-lived copies of what Redis holds."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
from aiohttp import web

from stream_app.errors import PunditError
from stream_app.events import Row
from stream_app.ranking.patterns import matching_boards
from stream_app.settings import Settings
from stream_app.store.listing import Listing, read_listing
from stream_app.store.reader import Reader
from stream_app.store.recent_moves import read_moves
from stream_app.store.standings import standings, with_standing
from stream_app.store.status import ItemStandings, ItemStatus, Need, Status, WholeHeader, WorkerStatus
from stream_app.store.whole_ranking import Replaced, WholeRanking
from stream_app.trust.explaining import board_to_explain
from stream_app.web import messages
from stream_app.web.cache import Cache, RenewingCache, in_thread
from stream_app.web.copies import Copies
from stream_app.web.feed import Feed
from stream_app.web.metrics import Scrape
from stream_app.web.pages import Pages
from stream_app.web.planner import Planner
from stream_app.web.search import Search
from stream_app.web.trust import Trust

FRESH_SECONDS = 0.25  # how far an answer may lie behind Redis
STATUS_SECONDS = 0.5
VERSION_SECONDS = 30  # how long a version stays readable after it was last read
HELD_SECONDS = 600  # the same for one that was asked for by its number, as by someone who is paging
VERSION_BYTES = 64 * 2**20


class Api:
    def __init__(self, settings: Settings, probe: Callable[[], WorkerStatus] | None) -> None:
        self._namespace = settings.namespace
        self._probe = probe
        self._reader = Reader(settings)
        self._planner = Planner(settings, self._reader)
        self._status: Cache[Status] = RenewingCache(STATUS_SECONDS)
        self._versions: Cache[dict[str, int]] = RenewingCache(FRESH_SECONDS)
        self._pages: Cache[Pages] = Cache(VERSION_SECONDS, VERSION_BYTES, lambda pages: pages.size)
        self._held_pages: Cache[Pages] = Cache(HELD_SECONDS, VERSION_BYTES, lambda pages: pages.size)
        self._copies = Copies(VERSION_SECONDS, HELD_SECONDS)
        self._changes: Cache[messages.Changes] = RenewingCache(FRESH_SECONDS, 1000)
        self._search = Search(self._reader)
        self._headers: Cache[WholeHeader | None] = RenewingCache(FRESH_SECONDS, 1000)
        self._standings: Cache[ItemStandings] = Cache(FRESH_SECONDS, 1000)
        self._items: Cache[ItemStatus | None] = RenewingCache(FRESH_SECONDS, 1000)
        self._needs: Cache[tuple[int, list[Need]]] = RenewingCache(FRESH_SECONDS, 20_000, lambda page: 1 + len(page[1]))
        self._trust = Trust(self._reader, FRESH_SECONDS)
        self._feed = Feed(self._reader, on_news=self._versions.held.clear)  # its readers will ask for the new page

    async def healthz(self, _: web.Request) -> web.Response:
        """Whether the process is alive."""
        return _json(messages.Health(ok=True))

    async def readyz(self, _: web.Request) -> web.Response:
        """Whether the worker can work; for a dashboard alone, whether Redis answers."""
        problem = self._probe().problem if self._probe else (await self._status_or_problem())[1]
        return _json(messages.Health(not problem, problem), 503 if problem else 200)

    async def metrics(self, _: web.Request) -> web.Response:
        """Metrics in Prometheus's text format."""
        status, _problem = await self._status_or_problem()
        scrape = Scrape(self._namespace, self._feed.streams, self._probe() if self._probe else None, status)
        return web.Response(body=scrape.text(), headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"})

    async def status(self, _: web.Request) -> web.Response:
        """Rate, lag, rejects, workers and the ranker."""
        status = await self._status.get(None, self._reader.status)
        return _json(messages.ServiceStatus(**msgspec.structs.asdict(status), now=time.time()))

    async def boards(self, request: web.Request) -> web.Response:
        """The boards' names."""
        query = messages.parse(request, messages.BoardsQuery)
        text = query.search.casefold()
        names = [name for name in await self._all_versions() if text in name.casefold()]
        if text:
            names.sort(key=partial(_distance, query.search))
        return _json(messages.Boards(len(names), names[query.offset : query.offset + query.limit]))

    async def board(self, request: web.Request) -> web.Response:
        """A page of a board's ranking."""
        query = messages.parse(request, messages.PageQuery)
        key = (query.board, query.version)
        pages = self._held_pages.held.get(key) or self._pages.held.get(key) or await self._latest(query.board)
        if query.version and query.version > pages.version:  # heard of elsewhere, ahead of this process's cache
            await asyncio.sleep(FRESH_SECONDS)
            pages = await self._latest(query.board)
        if query.version not in (None, pages.version):
            raise _version_gone(query.version, pages.version)
        self._keep(pages, hold=query.version is not None)
        if pages.within_snapshot(query):
            return _json(pages.page(query, pages.listing))
        try:
            page = await self._copies.read_rows(pages.listing, lambda listing: pages.page(query, listing))
        except Replaced:
            raise _version_gone(pages.version, await self._version(query.board)) from None
        await self._add_titles(pages.listing, [row for row in page["top"] if isinstance(row, Row)])
        return _json(page)

    async def changes(self, request: web.Request) -> web.Response:
        """A board's latest changes."""
        board = messages.parse(request, messages.ChangesQuery).board
        await self._version(board)
        return _json(await self._changes.get(board, lambda: self._read_changes(board)))

    async def search(self, request: web.Request) -> web.Response:
        """Items by part of their title or id, ranked or not."""
        return _json(await self._search.find(messages.parse(request, messages.SearchQuery)))

    async def lookup(self, request: web.Request) -> web.Response:
        """The ranks and scores of many items."""
        query = messages.parse(request, messages.LookupQuery)
        items = list(map(str, (await messages.parse_body(request, messages.LookupBody)).items))
        listing = await self._latest_listing(query.board)
        found = await self._copies.read_items(listing, lambda listing: listing.lookup(items))
        await self._add_titles(listing, found)
        return _json(messages.Lookup(query.board, listing.snapshot.version, found))

    async def standings(self, request: web.Request) -> web.Response:
        """One item's rank and score on each of its boards."""
        item = messages.parse(request, messages.StandingsQuery).item
        boards = list(await self._all_versions())
        found = await self._standings.get(item, lambda: standings(self._reader.redis, boards, item))
        if not found.boards:
            raise web.HTTPNotFound(text=f"There is no item {item!r} on any board.")
        return _json(found)

    async def item(self, request: web.Request) -> web.Response:
        """One item's counts, rank and open request."""
        query = messages.parse(request, messages.ItemQuery)
        found = await self._items.get((query.board, query.item), lambda: self._reader.item(query.board, query.item))
        if found is None:
            raise web.HTTPNotFound(text=f"There is no item {query.item!r} on the board {query.board!r}.")
        if query.board in await self._all_versions():
            listing = await self._latest_listing(query.board)
            found = await self._copies.read_rows(listing, partial(with_standing, found))
        return _json(found)

    async def history(self, request: web.Request) -> web.Response:
        """One item's ratings by day."""
        return _json(await self._trust.history(messages.parse(request, messages.StandingsQuery).item))

    async def explain(self, request: web.Request) -> web.Response:
        """Why an item's rank moved."""
        query = messages.parse(request, messages.ExplainQuery)
        board = query.board or await in_thread(partial(board_to_explain, self._reader, query.item))
        return _json(await self._trust.explanation(query, await self._latest_listing(board)))

    async def alerts(self, request: web.Request) -> web.Response:
        """Bursts of unusual ratings, latest first."""
        return _json(await self._trust.alerts(messages.parse(request, messages.AlertsQuery)))

    async def needs(self, request: web.Request) -> web.Response:
        """The items that need more ratings."""
        query = messages.parse(request, messages.NeedsQuery)
        pages = await self._latest(query.board)
        if query.sort == "priority":
            ordered = await self._planner.needs_by_priority(query.board, pages.version)
            total = len(ordered)
            needs = ordered[query.offset : query.offset + query.limit]
            await self._add_titles(pages.listing, needs)
        else:
            wanted = (query.board, query.offset, query.limit)
            total, needs = await self._needs.get(wanted, lambda: self._reader.needs(*wanted))
        return _json(messages.Needs(query.board, pages.listing.snapshot.required, total, needs))

    async def plan(self, request: web.Request) -> web.Response:
        """Which items to spend a budget of ratings on."""
        query = messages.parse(request, messages.PlanQuery)
        versions = await self._all_versions()
        if not (boards := matching_boards(query.board, versions)):
            raise _no_board(query.board)
        return _json(await self._planner.plan(query, boards, max(versions[board] for board in boards)))

    async def events(self, request: web.Request) -> web.StreamResponse:
        """Ranking changes, as server-sent events."""
        return await self._feed.stream(request, messages.parse(request, messages.EventsQuery))

    async def _add_titles(self, listing: Listing, things: list[Any]) -> None:
        """Only a snapshot's own rows come with theirs."""
        if listing.snapshot.catalog:
            await in_thread(partial(self._reader.with_titles, things))

    async def _status_or_problem(self) -> tuple[Status | None, str | None]:
        try:
            return await self._status.get(None, self._reader.status), None
        except PunditError as error:
            return None, str(error)

    async def _all_versions(self) -> dict[str, int]:
        return await self._versions.get(None, lambda: dict(sorted(self._reader.versions().items())))

    async def _version(self, board: str) -> int:
        if (version := (await self._all_versions()).get(board)) is None:
            raise _no_board(board)
        return version

    async def _latest(self, board: str) -> Pages:
        pages = await self._pages.get((board, await self._version(board)), lambda: self._read_pages(board))
        # The board may have moved on between the two reads: keep each version under its own number too.
        self._pages.held.setdefault((board, pages.version), pages)
        return pages

    async def _latest_listing(self, board: str) -> Listing:
        listing = (await self._latest(board)).listing
        if listing.continues:
            return listing
        # Its pages owe nothing to the whole ranking, which has the unranked items and changes with no new version.
        header = await self._headers.get(board, lambda: self._reader.whole_header(board))
        return listing.reading(WholeRanking(self._reader.redis, header)) if header else listing

    def _keep(self, pages: Pages, *, hold: bool) -> None:
        """Whoever has read one page of a version may come back for any other."""
        listing = pages.listing
        (self._held_pages if hold else self._pages).held[listing.snapshot.board, pages.version] = pages
        if listing.whole and listing.continues:
            (self._copies.hold if hold else self._copies.keep)(listing.whole)

    def _read_changes(self, board: str) -> messages.Changes:
        changes = read_moves(self._reader.redis, board)
        items = list({move.item for change in changes for move in change.changes})
        titles = zip(items, self._reader.titles(items), strict=True)
        return messages.Changes(board, changes, {item: title for item, title in titles if title})

    def _read_pages(self, board: str) -> Pages:
        if (listing := read_listing(self._reader.redis, board)) is None:
            raise _no_board(board)
        return Pages(listing)


def _distance(text: str, board: str) -> tuple[bool, ...]:
    """Sorts the very name first, then that name in another case, and then a name such as `genre:text`."""
    name = board.casefold()
    return board != text, name != text.casefold(), name.partition(":")[2] != text.casefold()


def _version_gone(asked: int | None, latest: int) -> web.HTTPConflict:
    return web.HTTPConflict(text=f"Version {asked} is not kept. Start again from {latest}.")


def _no_board(board: str) -> web.HTTPNotFound:
    return web.HTTPNotFound(text=f"There is no board {board!r}. /api/boards lists them.")


def _json(document: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(document), status=status, content_type="application/json")
