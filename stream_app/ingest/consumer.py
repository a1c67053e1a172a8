"""The one module that knows Faust's and aiokafka's private parts.

Faust spends four asyncio tasks on a message, so here a message is a whole batch. Redis holds the true offsets, so
Faust's acknowledgements, commits, seeks and table recovery are left out, and a rebalance has nothing to wait for.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Coroutine, Iterable, Mapping
from typing import Any

import aiokafka.consumer.fetcher
import faust
from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener
from aiokafka.consumer.fetcher import FetchResult
from aiokafka.errors import (
    AuthenticationFailedError,
    GroupAuthorizationFailedError,
    KafkaError,
    TopicAuthorizationFailedError,
)
from aiokafka.structs import OffsetAndMetadata, TopicPartition
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, ConsumerMessage

from stream_app.errors import PunditError
from stream_app.ingest.fetched import Fetched, Partition
from stream_app.ingest.membership import Membership
from stream_app.kafka.connection import consumer_options
from stream_app.kafka.diagnosis import bootstrap, explain
from stream_app.kafka.fetch_response import FetchResponse, committed_batches
from stream_app.kafka.record_batch import split_batches
from stream_app.settings import Settings

CALL_SECONDS = 5
FAUST_LOG = logging.getLogger("faust")  # subclasses would log their chatter under our name
REFUSALS = (AuthenticationFailedError, GroupAuthorizationFailedError, TopicAuthorizationFailedError)


class Log:
    """The input topics as this member of the group sees them. Its calls run on Faust's consumer thread."""

    def __init__(self, thread: Any, skipped: Collection[str]) -> None:
        self._thread = thread
        self._skipped = skipped
        self.generation = 0  # grows with every rebalance
        self.joined = False
        self.assigned: set[Partition] = set()

    async def fetch(self, seconds: float) -> list[Fetched]:
        """What has come, after waiting up to that long for anything."""
        return await self._call(self._take(seconds))

    async def seek(self, partition: Partition, offset: int) -> None:
        async def seek() -> None:
            self._consumer.seek(TopicPartition(*partition), offset)

        await self._call(seek())

    async def beginnings(self, partitions: Iterable[Partition]) -> dict[Partition, int]:
        return await self._offsets(self._consumer.beginning_offsets, partitions)

    async def ends(self, partitions: Iterable[Partition]) -> dict[Partition, int]:
        """Where committed records end."""
        return await self._offsets(self._consumer.end_offsets, partitions)

    async def committed(self, partitions: Iterable[Partition]) -> dict[Partition, tuple[int, str]]:
        """The group's offsets with their metadata, where it has any."""
        found = await self._offsets(self._consumer._coordinator.fetch_committed_offsets, partitions)
        return {partition: commit for partition, commit in found.items() if commit.offset >= 0}

    async def commit(self, offsets: Mapping[Partition, tuple[int, str]]) -> None:
        commits = {TopicPartition(*partition): OffsetAndMetadata(*commit) for partition, commit in offsets.items()}
        await self._call(self._consumer.commit(commits))

    async def leave(self) -> None:
        await self._call(self._consumer.stop())

    @property
    def _consumer(self) -> Any:
        return self._thread._ensure_consumer()

    async def _offsets(self, query: Callable[..., Any], partitions: Iterable[Partition]) -> dict[Partition, Any]:
        found = await self._call(query([TopicPartition(*partition) for partition in partitions]))
        return {Partition(*partition): offset for partition, offset in found.items()}

    async def _call[T](self, work: Coroutine[Any, Any, T]) -> T:
        bounded = asyncio.wait_for(work, CALL_SECONDS)
        try:
            return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(bounded, self._thread.thread_loop))
        except REFUSALS as error:
            raise PunditError(f"Kafka refused this worker: {error}. See the ACLs in docs/kafka.md.") from None
        except (KafkaError, TimeoutError) as error:
            raise await explain(error, self._thread.app.settings.kafka) from None

    async def _take(self, seconds: float) -> list[Fetched]:
        """Like `getmany`, but without an object made in Python for every record."""
        self._consumer._coordinator.check_errors()
        fetcher = self._consumer._fetcher
        with fetcher._subscriptions.fetch_context():
            if not fetcher._records:
                await asyncio.wait([waiter := fetcher._create_fetch_waiter()], timeout=seconds)
                waiter.cancel()
        taken = []
        for tp in list(fetcher._records):
            result = fetcher._records.pop(tp)
            fetcher._notify(fetcher._wait_consume_future)
            if not isinstance(result, FetchResult):
                result.check_raise()
            if result.check_assignment(tp):
                taken.append(_unwrap(Partition(*tp), result, self._skipped))
                result._update_position()
        return taken


class Unparsed:
    """Takes the place of aiokafka's `MemoryRecords`, whose batches hide their bytes and open without a limit."""

    def __init__(self, data: bytes | None) -> None:
        self.data = data or b""

    def has_next(self) -> bool:
        return next(split_batches(self.data), None) is not None

    def size_in_bytes(self) -> int:
        return len(self.data)


aiokafka.consumer.fetcher.MemoryRecords = Unparsed


def _unwrap(partition: Partition, result: FetchResult, skipped: Collection[str]) -> Fetched:
    records = result._partition_records
    start = records.next_fetch_offset
    log_end = result._assignment.state_value(result._topic_partition).highwater
    response = FetchResponse(str(partition), start, records._records.data, records._aborted_transactions, log_end)
    committed = committed_batches(response, skipped)
    records.next_fetch_offset = committed.end
    is_behind = committed.end < log_end
    return Fetched(partition, start, committed.end, list(committed.batches), committed.all_batches, is_behind)


class Rebalances(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, thread: Any) -> None:
        self._thread = thread

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        self._assign([])

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self._assign(assigned)
        self._thread.consumer.input.joined = True

    def _assign(self, assigned: Iterable[TopicPartition]) -> None:
        log = self._thread.consumer.input
        log.assigned = {Partition(*partition) for partition in assigned}
        log.generation += 1


class BatchThread(driver.AIOKafkaConsumerThread):
    logger = FAUST_LOG

    async def on_start(self) -> None:
        app: Any = self.app
        await app.until_error(bootstrap(super().on_start(), app.settings.kafka))

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        settings: Settings = transport.app.settings
        return AIOKafkaConsumer(
            **consumer_options(settings.kafka),
            group_id=settings.group_id,
            partition_assignment_strategy=[transport.app.membership],
            isolation_level="read_committed",
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            fetch_max_wait_ms=50,
            fetch_max_bytes=16 * 2**20,
            max_partition_fetch_bytes=4 * 2**20,
            max_poll_interval_ms=2**31 - 1,  # an outage is waited out in place; the watchdog deals with hangs
            metadata_max_age_ms=5000,  # how soon new partitions are noticed
        )


class BatchConsumer(driver.Consumer):
    logger = FAUST_LOG
    RebalanceListener = Rebalances

    def _new_consumer_thread(self) -> BatchThread:
        thread = BatchThread(self, loop=self.loop, beacon=self.beacon)
        app: Any = self.app
        self.input = Log(thread, app.skipped)
        return thread

    async def _drain_messages(self, fetcher: object) -> None:
        app: Any = self.app
        await app.until_error(self._deliver(app))

    async def _deliver(self, app: Any) -> None:
        async for partition, batch in app.batches(self.input):
            tp = TP(*partition)
            if tp not in app.topics._tp_to_callback:
                await app.topics.on_partitions_assigned({tp})
            await self.callback(ConsumerMessage(*tp, 0, 0, 0, None, None, batch, None, 0, 0, tp, generation_id=0))

    async def verify_all_partitions_active(self) -> None:
        """The watchdog's job."""


class BatchTransport(driver.Transport):
    Consumer = BatchConsumer


class Untouched(faust.Schema[Any, Any]):
    def loads_key(self, app: object, message: Any, **options: Any) -> None:
        return None

    def loads_value(self, app: object, message: Any, **options: Any) -> Any:
        return message.value


class BatchApp(faust.App):
    """A Faust app whose one agent is given what `batches` makes of the input topics."""

    logger = FAUST_LOG

    def __init__[T](
        self,
        settings: Settings,
        batches: Callable[[Log], AsyncIterator[tuple[Partition, T]]],
        agent: Callable[[AsyncIterator[T]], Awaitable[None]],
        on_error: Callable[[BaseException], None],
        skipped: Collection[str],
        membership: Membership,
    ) -> None:
        """`skipped` has the topic:partition:offset of damaged batches to go past."""
        super().__init__("pundit", web_enabled=False, topic_allow_declare=False, topic_disable_leader=True)
        self.settings, self.batches, self.on_error = settings, batches, on_error
        self.skipped = skipped
        self.membership = membership
        self.transport = BatchTransport(self.conf.broker_consumer, self)
        topic = self.topic(*settings.input_topics, schema=Untouched(), acks=False)

        @self.agent(topic, name="ingest")
        async def ingest(stream: Any) -> None:
            await self.until_error(agent(stream))

    async def until_error(self, work: Awaitable[None]) -> None:
        """Faust would restart what raised, without the events that it held. We stop the worker instead."""
        try:
            await work
        except Exception as error:
            self.on_error(error)
            await asyncio.Event().wait()

    def on_init_dependencies(self) -> Iterable[Any]:
        return [self.consumer, self.agents, self.topics]

    async def on_first_start(self) -> None:
        """Faust would make a data folder here."""

    async def on_started(self) -> None:
        self.tables._tables_registered.set()  # type: ignore[attr-defined]
        await self.agents.wait_until_agents_started()
        self.flow_control.resume()
        await self._fetcher.start()
