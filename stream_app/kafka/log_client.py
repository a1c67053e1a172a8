"""Single requests to the brokers, outside any consumer group. librdkafka would open every batch in full."""

import asyncio
import logging
from collections.abc import Sequence
from typing import Any

from aiokafka import errors
from aiokafka.client import AIOKafkaClient
from aiokafka.protocol.admin import DescribeConfigsRequest
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.structs import TopicPartition

from stream_app.errors import KafkaOutage, Outage, PunditError
from stream_app.kafka.connection import TIMEOUT, aiokafka_options
from stream_app.kafka.diagnosis import bootstrap, explain
from stream_app.kafka.fetch_response import FetchResponse
from stream_app.kafka.record_batch import RecordBatch, split_batches
from stream_app.kafka.token_provider import send_past_expiry
from stream_app.kafka.topic_ids import TopicIdsRequest
from stream_app.settings import Kafka

READ_COMMITTED = 1
TOPIC_RESOURCE = 2
RETENTION_SETTINGS = ["cleanup.policy", "retention.ms", "retention.bytes", "delete.retention.ms"]
UNSUPPORTED = (errors.IncompatibleBrokerVersion, NotImplementedError)
RETRY_SECONDS = 0.1
logging.getLogger("aiokafka").setLevel(logging.CRITICAL)  # its failures reach the user through our own messages


class NotAllowed(PunditError):
    """This user has no Read on the topic."""


class LogClient:
    """Make it, use it and close it on one event loop."""

    def __init__(self, kafka: Kafka) -> None:
        self._kafka = kafka
        self._client: Any = None
        self._answered: int | None = None  # the broker that did so last

    async def fetch(self, topic: str, partition: int, offset: int, most_bytes: int) -> FetchResponse | None:
        """At least one batch, from that which holds the offset. None if the offset lies outside the log."""
        request = FetchRequest(0, 0, most_bytes, READ_COMMITTED, [(topic, [(partition, offset, most_bytes)])])
        for _ in range(int(TIMEOUT / RETRY_SECONDS)):
            reply = await self._ask_leader(TopicPartition(topic, partition), request)
            error = errors.for_code(reply["error_code"]) if reply else errors.LeaderNotAvailableError
            if reply and error is errors.NoError:
                aborted = reply["aborted_transactions"] or []
                data = reply["message_set"] or b""
                return FetchResponse(f"{topic}:{partition}", offset, data, aborted, reply["highwater_offset"])
            if error is errors.OffsetOutOfRangeError:
                return None
            if error is errors.TopicAuthorizationFailedError:
                raise NotAllowed(f"Kafka does not let this user read the topic {topic}. See the ACLs in docs/kafka.md.")
            await asyncio.sleep(RETRY_SECONDS)
            await self._client.force_metadata_update()
        cause = error.__name__ if reply else "no answer"
        raise KafkaOutage(
            f"Cannot read {topic}:{partition} from Kafka: {cause}. Check its leader, and this user's quota."
        )

    async def batch_at(self, topic: str, partition: int, offset: int) -> RecordBatch | None:
        """The batch that holds the offset, or the next one if compaction has removed it. None if none is sound."""
        response = await self.fetch(topic, partition, offset, 1)
        batches = split_batches(response.data if response else b"")
        return next((batch for batch in batches if batch.next_offset > offset and batch.intact()), None)

    async def topic_ids(self, topics: Sequence[str]) -> dict[str, str]:
        """Empty for a broker older than Kafka 2.8."""
        response = await self._ask_any(TopicIdsRequest(topics))
        return response.ids() if response else {}

    async def topic_config(self, topic: str) -> dict[str, str]:
        """Its settings of retention. Empty if the broker does not tell, or this user lacks DescribeConfigs."""
        response = await self._ask_any(DescribeConfigsRequest([(TOPIC_RESOURCE, topic, RETENTION_SETTINGS)]))
        resources = response.resources if response else []
        return {name: value for *_, entries in resources for name, value, *_ in entries if value is not None}

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    async def _ask_leader(self, partition: TopicPartition, request: FetchRequest) -> dict[str, Any] | None:
        """The partition's part of the response, by the names of its fields. None if it is worth asking again."""
        client = await self._connected()
        await client.add_topic(partition.topic)
        if (leader := client.cluster.leader_for_partition(partition)) in (None, -1):
            return None
        response = await self._send(leader, request)
        if not response.topics:  # past a quota, a broker only says how long to wait
            await asyncio.sleep(response.throttle_time_ms / 1000)
            return None
        fields = response.SCHEMA.fields[-1].array_of.fields[-1].array_of.names
        ((_, (values,)),) = response.topics
        return dict(zip(fields, values, strict=True))

    async def _ask_any(self, request: Any) -> Any:
        """Tries the brokers in turn, as one may be down. None if they do not have that request."""
        client = await self._connected()
        failure: Outage = KafkaOutage("Kafka names no broker. Check that kafka.brokers is up.")
        for node in sorted((broker.nodeId for broker in client.cluster.brokers()), key=lambda n: n != self._answered):
            try:
                response = await self._send(node, request)
            except UNSUPPORTED:
                return None
            except Outage as outage:
                failure = outage
            else:
                self._answered = node
                return response
        raise failure

    async def _send(self, node: int, request: Any) -> Any:
        try:
            return await send_past_expiry(self._client, node, request)
        except UNSUPPORTED:
            raise
        except (errors.KafkaError, TimeoutError) as error:
            self._client.force_metadata_update()
            raise await explain(error, self._kafka) from None

    async def _connected(self) -> Any:
        if not self._client:
            client = AIOKafkaClient(**aiokafka_options(self._kafka))
            await bootstrap(client.bootstrap(), self._kafka)
            self._client = client
        return self._client
