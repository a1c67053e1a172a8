"""Kafka's Metadata request in version 10, the first that gives topic ids. aiokafka stops at version 5."""

from collections.abc import Sequence
from typing import Any

from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import Boolean, CompactArray, CompactString, Int16, Int32, Int64, Schema

METADATA = 3
TEXT = CompactString("utf-8")
NODES = CompactArray(Int32)
TOPIC_ID = (("id_high", Int64), ("id_low", Int64))


def _flexible(*fields: tuple[str, Any]) -> Any:
    """From this version on, each structure may end in tagged fields, of which we read none."""
    return Schema(*fields, tagged_fields=())


class TopicIdsResponse(Response):  # type: ignore[misc]
    API_KEY = METADATA
    API_VERSION = 10
    BROKER = _flexible(("node_id", Int32), ("host", TEXT), ("port", Int32), ("rack", TEXT))
    LEADERSHIP = (("error_code", Int16), ("partition", Int32), ("leader", Int32), ("leader_epoch", Int32))
    PARTITIONS = CompactArray(_flexible(*LEADERSHIP, ("replicas", NODES), ("in_sync", NODES), ("offline", NODES)))
    TOPIC = (("error_code", Int16), ("name", TEXT), *TOPIC_ID, ("internal", Boolean), ("partitions", PARTITIONS))
    SCHEMA = _flexible(
        ("throttle_time_ms", Int32),
        ("brokers", CompactArray(BROKER)),
        ("cluster_id", TEXT),
        ("controller_id", Int32),
        ("topics", CompactArray(_flexible(*TOPIC, ("operations", Int32)))),
        ("cluster_operations", Int32),
    )

    def ids(self) -> dict[str, str]:
        """In hexadecimal, for the topics that exist and have one."""
        return {
            name: f"{high % 2**64:016x}{low % 2**64:016x}"
            for error, name, high, low, *_ in self.topics
            if not error and (high or low)
        }


class TopicIdsStruct(RequestStruct):  # type: ignore[misc]
    API_KEY = METADATA
    API_VERSION = 10
    RESPONSE_TYPE = TopicIdsResponse
    SCHEMA = _flexible(
        ("topics", CompactArray(_flexible(*TOPIC_ID, ("name", TEXT)))),
        ("create_topics", Boolean),
        ("with_cluster_operations", Boolean),
        ("with_topic_operations", Boolean),
    )


class TopicIdsRequest(Request[TopicIdsStruct]):  # type: ignore[misc]
    API_KEY = METADATA

    def __init__(self, topics: Sequence[str]) -> None:
        self._topics = topics

    def build(self, struct: Any) -> Any:
        return struct([(0, 0, topic) for topic in self._topics], False, False, False)
