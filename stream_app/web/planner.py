"""Plans over HTTP. One reads a whole board, so they are made one at a time, with a rest after a long one."""

import asyncio
import math
import time

from aiohttp.web import HTTPTooManyRequests
from cachetools import LRUCache
from msgspec.structs import replace

from stream_app.settings import Ranking, Scale, Settings
from stream_app.store.reader import Reader
from stream_app.web.cache import in_thread
from stream_app.web.messages import Ask, Plan, PlanQuery

REST = 4  # times as long as the plan took, which keeps planning to a fifth of the process's time
LONGEST_WAIT = 5.0
KEPT_ROWS = 200_000


class Planner:
    def __init__(self, settings: Settings, reader: Reader) -> None:
        self._settings = settings
        self._reader = reader
        self._latest: LRUCache[tuple[str, int], Plan] = LRUCache(KEPT_ROWS, _weight)
        self._making: asyncio.Task[None] | None = None
        self._rested_at = 0.0

    async def plan(self, query: PlanQuery, version: int) -> Plan:
        key = (query.board, query.budget)
        while True:
            kept = self._latest.get(key)
            if kept and kept.version >= version:
                return kept
            rest = self._rested_at - time.monotonic()
            if self._making:
                await asyncio.wait([self._making])
            elif rest > LONGEST_WAIT:
                if kept:
                    return kept  # its `version` tells its age
                seconds = str(math.ceil(rest))
                message = f"The last plan took long, and ingest comes first: try again in {seconds} s."
                raise HTTPTooManyRequests(text=message, headers={"Retry-After": seconds})
            elif rest > 0:
                await asyncio.sleep(rest)
            else:
                # A task of its own, so that a client that leaves does not free the turn while the thread still works.
                self._making = asyncio.create_task(self._make(query, version))
                await asyncio.shield(self._making)

    async def _make(self, query: PlanQuery, version: int) -> None:
        try:
            asks = await in_thread(lambda: self._work_out(query))
            self._latest[query.board, query.budget] = Plan(query.board, version, query.budget, asks)
        finally:
            self._making = None

    def _work_out(self, query: PlanQuery) -> list[Ask]:
        from stream_app.ranking.plan import plan_requests  # SciPy, which a dashboard alone has no other use for

        started = time.monotonic()
        try:
            counts = self._reader.histograms(query.board)
            plan = plan_requests(counts, *self._as_published(query.board), query.budget)
            return [Ask(request.item, request.ask) for request in plan.requests]
        finally:
            now = time.monotonic()
            self._rested_at = now + REST * (now - started)

    def _as_published(self, board: str) -> tuple[Ranking, Scale]:
        """The board's own settings: a dashboard alone may have been given no settings but Redis's address."""
        ranking, snapshot = self._settings.ranking_of(board), self._reader.snapshot(board)
        if snapshot is None:
            return ranking, self._settings.scale
        ranking = replace(ranking, model=snapshot.model, k=snapshot.k, min_ratings=snapshot.min_ratings)
        return ranking, Scale(1, len(snapshot.scale))  # only the number of levels bears on a plan


def _weight(plan: Plan) -> int:
    return min(10 + len(plan.requests), KEPT_ROWS)
