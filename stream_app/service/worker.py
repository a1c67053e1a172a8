"""A worker's life: check the servers, run the Faust app beside the ranker and the web server, and stop in time."""

import asyncio
import gc
import logging
import math
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import ExitStack, suppress
from typing import NamedTuple, NoReturn

import uvloop

from stream_app import limits
from stream_app.errors import BadInput, KafkaOutage, Outage, PunditError
from stream_app.ingest.agent import Agent
from stream_app.ingest.consumer import BatchApp
from stream_app.ingest.membership import Member, Membership
from stream_app.kafka.retention import expiry_warnings
from stream_app.kafka.topics import ensure_topics
from stream_app.ranking.ranker import Ranker
from stream_app.service.memory import release_free_memory
from stream_app.service.rate import Rate
from stream_app.service.rejects import RejectWindow
from stream_app.service.watchdog import PATIENCE, Watchdog
from stream_app.settings import Settings
from stream_app.store.bookmarks import save_expiry_warnings
from stream_app.store.connection import Connection
from stream_app.store.heartbeats import beat, forget_dead_workers, forget_worker
from stream_app.store.layout import check_server, ensure_layout, is_unused, mend_unused_layout, stored_layout
from stream_app.store.ownership import ensure_ratings_topic, take_for_ratings_topic
from stream_app.store.status import Cause, WorkerStatus
from stream_app.web.server import serve_in_thread, url_of

USUAL_RATE = 100_000  # records a second that a busy worker manages, however few it was given lately
RELEASE_SECONDS = 2
STOP_SECONDS = 8  # then the process ends wherever it is, which loses nothing: no offset is ahead of its records
DRAIN_SECONDS = 2
RETENTION_SECONDS = 60
log = logging.getLogger(__name__)


class Waivers(NamedTuple):
    """What the operator lets a worker go on past."""

    loss: bool
    rejects: bool
    damaged_batches: Collection[str]  # as topic:partition:offset


def run_worker(settings: Settings, waivers: Waivers) -> NoReturn:
    if max(settings.ranking_of(board).n for board in ("", *settings.boards)) > limits.ANNOUNCED_ROWS:
        raise BadInput(
            f"A worker announces at most {limits.ANNOUNCED_ROWS:,} rows. Lower n, and raise depth for readers."
        )
    if settings.input.catalog_templates and not settings.catalog.topic:
        raise BadInput(f"The board {settings.input.catalog_templates[0]} needs a catalogue. Set catalog.topic.")
    redis = Connection(settings)
    check_server(redis)
    if stored := stored_layout(redis):  # refuse wrong settings before any topic is made; store none that Kafka refuses
        mend_unused_layout(redis, stored)
        ensure_layout(redis)
        if is_unused(redis):
            take_for_ratings_topic(redis)
        ensure_ratings_topic(redis)
    ensure_topics(settings.kafka, [*settings.input_topics, *settings.kafka.output_topics])
    ensure_layout(redis)
    forget_dead_workers(redis)
    sys.setswitchinterval(0.0005)  # a thread with a reply from Redis should not wait 5 ms to send its next call
    gc.freeze()
    uvloop.run(_run(settings, waivers))
    raise AssertionError("a worker ends its own process")


async def _run(settings: Settings, waivers: Waivers) -> None:
    await Worker(settings, waivers).run()


class Worker:
    def __init__(self, settings: Settings, waivers: Waivers) -> None:
        self.settings, self.name = settings, f"{socket.gethostname()}:{os.getpid()}"
        self._started = time.time()
        me = Member(self.name, self._started, settings.namespace, settings.kafka.ratings_topic)
        self._membership = Membership(me, settings.group_id)
        self.agent = Agent(
            settings, self._membership, self.fail, accept_loss=waivers.loss, accept_rejects=waivers.rejects
        )
        self._skipped = waivers.damaged_batches
        self.ranker = Ranker(settings, self.name, self.fail)
        self.status = WorkerStatus(self.name, time.time(), [], 0, 0, "Joining the consumer group.", self._started)
        self._redis = Connection(settings)
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        self._exit_code = 0

    async def run(self) -> NoReturn:
        for signum in (signal.SIGTERM, signal.SIGINT):
            signal.signal(signum, lambda *_: self.stop())
        threading.Thread(target=self._watch, name="watchdog", daemon=True).start()
        app = BatchApp(
            self.settings, self.agent.positions.batches, self.agent.consume, self.fail, self._skipped, self._membership
        )
        with ExitStack() as stack:
            self._serve_http(stack)
            self.ranker.start()
            jobs = [
                self._job(app.start),
                self._job(self._beat),
                self._job(self._check_redis),
                self._job(self._check_kafka),
                self._job(self._check_retention),
                self._job(self._release_memory),
            ]
            await self._stop.wait()
            for job in jobs:
                job.cancel()
            await self._wind_down()
        self._exit()

    def stop(self) -> None:
        """From any thread."""
        deadline = threading.Timer(STOP_SECONDS, self._exit)
        deadline.daemon = True
        deadline.start()
        self._loop.call_soon_threadsafe(self._stop.set)

    def fail(self, error: BaseException) -> None:
        """From any thread."""
        if not self._exit_code and not self._stop.is_set():
            known = isinstance(error, PunditError)
            log.error("%s", error if known else "Stopping on an unexpected error.", exc_info=None if known else error)
            self._exit_code = error.exit_code if isinstance(error, PunditError) else 1
            self.stop()

    def _exit(self) -> NoReturn:
        os._exit(self._exit_code)  # threads that wait for a server would hold up an ordinary exit

    def _serve_http(self, stack: ExitStack) -> None:
        if self.settings.http.enabled:
            try:
                port = stack.enter_context(serve_in_thread(self.settings, lambda: self.status))
                log.info("Serving the dashboard on %s", url_of(self.settings.http, port))
            except PunditError as error:  # most likely another worker on this host has the port
                log.warning("%s This worker goes on without HTTP.", error)

    def _job(self, work: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
        async def guarded() -> None:
            try:
                await work()
            except Exception as error:
                self.fail(error)

        return self._loop.create_task(guarded())

    async def _every_second(self, activity: str, *steps: Callable[[], Awaitable[None]]) -> None:
        while True:
            try:
                for step in steps:
                    await step()
                self.agent.health.clear(activity)
            except Outage as outage:
                self.agent.health.report(activity, outage)
            await asyncio.sleep(1)

    async def _check_redis(self) -> None:
        await self._every_second(
            "checking Redis",
            lambda: asyncio.to_thread(beat, self._redis, self.status),
            self.agent.positions.compare_with_redis,
            self.agent.tick,
        )

    async def _check_kafka(self) -> None:
        await self._every_second("checking Kafka", self.agent.positions.measure_lag, self._commit)

    async def _check_retention(self) -> None:
        def check() -> None:
            save_expiry_warnings(self._redis, expiry_warnings(self.settings))

        while True:
            with suppress(Outage):  # the other checks report it
                await asyncio.to_thread(check)
            await asyncio.sleep(RETENTION_SECONDS)

    async def _commit(self) -> None:
        with suppress(Outage):  # a rebalance refuses commits, and the next one makes up for it
            await self.agent.positions.commit()

    async def _release_memory(self) -> None:
        while True:
            await asyncio.sleep(RELEASE_SECONDS)
            await asyncio.to_thread(release_free_memory)

    async def _beat(self) -> None:
        agent, positions = self.agent, self.agent.positions
        recent = Rate()
        window = RejectWindow()
        while True:
            await asyncio.sleep(0.5)
            agent.reject_log.write_if_due(time.monotonic())
            partitions = sorted(map(str, positions.log.assigned)) if positions.log else []
            rate = recent.measure(time.monotonic(), agent.writer.records)
            self.ranker.backlog = positions.lag / max(rate, USUAL_RATE)
            rejected = agent.reject_log
            rejects = window.measure(time.monotonic(), agent.writer.records, rejected.total, rejected.message)
            problem, cause = self._problem()
            self.status = WorkerStatus(
                self.name,
                time.time(),
                partitions,
                positions.lag,
                round(rate, 2),
                problem,
                self._started,
                rejects,
                cause,
            )

    def _problem(self) -> tuple[str | None, Cause | None]:
        if outage := self.agent.health.problem or self.ranker.relay.problem:
            return str(outage), "kafka" if isinstance(outage, KafkaOutage) else None
        if self.agent.probation and self.agent.probation.held:
            return "Every record so far was rejected. Offsets wait for the first good one.", "rejects"
        if not self.agent.positions.placed:
            return "Joining the consumer group.", None
        return None, None

    def _watch(self) -> None:
        watchdog = Watchdog()
        while not watchdog.stuck(self.status, self.agent.writer.calls):
            time.sleep(1)
        self.fail(PunditError(f"No progress for {PATIENCE} s and no known reason. Exiting, to be restarted."))

    async def _wind_down(self) -> None:
        positions = self.agent.positions
        positions.stopping = True
        with suppress(TimeoutError):
            async with asyncio.timeout(DRAIN_SECONDS):
                await positions.drain()
                await self._commit()
        parting = [asyncio.to_thread(self.ranker.stop), asyncio.to_thread(forget_worker, self._redis, self.status)]
        await asyncio.gather(*parting, *([positions.log.leave()] if positions.log else []), return_exceptions=True)
        self.agent.reject_log.write_if_due(math.inf)
        log.info("Stopped.")
