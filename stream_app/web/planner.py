"""Plans and priorities over HTTP. They read whole boards, so they are made one at a time, with a rest after each."""

import asyncio
import math
import time
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from aiohttp.web import HTTPTooManyRequests
from cachetools import LRUCache

from stream_app.settings import Settings
from stream_app.store.reader import Reader
from stream_app.store.status import Need
from stream_app.web.cache import in_thread
from stream_app.web.messages import Ask, Plan, PlanQuery

# ranking.plan is imported only when it is used: it needs SciPy, which a dashboard alone has no other use for.
if TYPE_CHECKING:
    from stream_app.ranking.plan import Candidates

REST = 4  # times as long as the plan took, which keeps planning to a fifth of the process's time
LONGEST_WAIT = 5.0
KEPT_ROWS = 200_000
NEEDS_SECONDS = 2.0  # requests are written after their snapshot, so its version does not tell when they change


class Answer(NamedTuple):
    version: int
    rows: list[Any]
    made_at: float


class Planner:
    def __init__(self, settings: Settings, reader: Reader) -> None:
        self._settings = settings
        self._reader = reader
        self._latest: LRUCache[Hashable, Answer] = LRUCache(KEPT_ROWS, _weight)
        self._making: asyncio.Task[None] | None = None
        self._rested_at = 0.0

    async def plan(self, query: PlanQuery, boards: Sequence[str], version: int) -> Plan:
        def asks() -> list[Ask]:
            from stream_app.ranking.plan import plan_of

            plan = plan_of(map(self._candidates, boards), query.budget)
            return self._reader.with_titles([Ask(request.item, request.ask) for request in plan.requests])

        answer = await self._answer(("plan", query.board, query.budget), version, asks)
        return Plan(query.board, answer.version, query.budget, answer.rows)

    async def needs_by_priority(self, board: str, version: int) -> list[Need]:
        def needs() -> list[Need]:
            from stream_app.ranking.plan import needs_by_priority

            return needs_by_priority(self._candidates(board), self._reader.missing(board))

        made_since = time.monotonic() - NEEDS_SECONDS
        return (await self._answer(("needs", board), version, needs, made_since)).rows

    async def _answer(
        self, key: Hashable, version: int, work_out: Callable[[], list[Any]], made_since: float = -math.inf
    ) -> Answer:
        while True:
            kept = self._latest.get(key)
            if kept and kept.version >= version and kept.made_at >= made_since:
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
                self._making = asyncio.create_task(self._make(key, version, work_out))
                await asyncio.shield(self._making)

    async def _make(self, key: Hashable, version: int, work_out: Callable[[], list[Any]]) -> None:
        started = time.monotonic()
        try:
            rows = await in_thread(work_out)
            self._latest[key] = Answer(version, rows, time.monotonic())
        finally:
            now = time.monotonic()
            self._rested_at = now + REST * (now - started)
            self._making = None

    def _candidates(self, board: str) -> Candidates:
        from stream_app.ranking.plan import Candidates, as_published

        ranking = self._settings.ranking_of(board)
        if snapshot := self._reader.snapshot(board):
            ranking = as_published(ranking, snapshot)
        return Candidates.of(board, ranking, self._reader.histograms(board))


def _weight(answer: Answer) -> int:
    return min(10 + len(answer.rows), KEPT_ROWS)
