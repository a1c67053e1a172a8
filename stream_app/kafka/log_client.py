"""Single requests to the brokers, outside any consumer group. librdkafka would open every batch in full."""

import asyncio
from typing import Any

from aiokafka import errors
from aiokafka.client import AIOKafkaClient
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.structs import TopicPartition

from stream_app.errors import Outage, PunditError
from stream_app.kafka.connection import TIMEOUT, aiokafka_options
from stream_app.kafka.diagnosis import bootstrap, explain
from stream_app.kafka.fetch_response import FetchResponse
from stream_app.kafka.token_provider import send_past_expiry
from stream_app.settings import Kafka

READ_COMMITTED = 1
RETRY_SECONDS = 0.1


class NotAllowed(PunditError):
    """This user has no Read on the topic."""


class LogClient:
    """Make it, use it and close it on one event loop."""

    def __init__(self, kafka: Kafka) -> None:
        self._kafka = kafka
        self._client: Any = None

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
        raise Outage(f"Cannot read {topic}:{partition} from Kafka: {error.__name__}. Check the partition's leader.")

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    async def _ask_leader(self, partition: TopicPartition, request: FetchRequest) -> dict[str, Any] | None:
        """The partition's part of the response, by the names of its fields. None while it has no leader."""
        client = await self._connected()
        await client.add_topic(partition.topic)
        if (leader := client.cluster.leader_for_partition(partition)) in (None, -1):
            return None
        response = await self._send(leader, request)
        fields = response.SCHEMA.fields[-1].array_of.fields[-1].array_of.names
        ((_, (values,)),) = response.topics
        return dict(zip(fields, values, strict=True))

    async def _send(self, node: int, request: Any) -> Any:
        try:
            return await asyncio.wait_for(send_past_expiry(self._client, node, request), 3 * TIMEOUT)
        except (errors.KafkaError, TimeoutError) as error:
            self._client.force_metadata_update()
            raise await explain(error, self._kafka) from None

    async def _connected(self) -> Any:
        if not self._client:
            client = AIOKafkaClient(**aiokafka_options(self._kafka))
            await bootstrap(client.bootstrap(), self._kafka)
            self._client = client
        return self._client
