"""Keeps a second service out of a consumer group, where each would get only some of its partitions.

Members say who they are when they join, and the group's leader passes the list to all. A newcomer reads nothing until
it knows that the senior member has the same namespace and topic, and a heartbeat in the same Redis.
"""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any

import msgspec
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from msgspec.structs import replace

from stream_app.errors import BadInput, Outage
from stream_app.store.status import WorkerStatus

HEARTBEAT_PATIENCE = 8  # seconds. After Redis is lost, workers write their heartbeats again within one.


class Member(msgspec.Struct, frozen=True):
    name: str
    started: float
    namespace: str
    ratings_topic: str
    joined_before: bool = False
    admitted: bool = False

    @property
    def identity(self) -> tuple[str, float]:
        return self.name, self.started

    @property
    def precedence(self) -> tuple[bool, bool, float, str]:
        """The lowest is the group's senior member."""
        return not self.admitted, not self.joined_before, self.started, self.name


class Membership:
    """It serves as aiokafka's assignor, which is called on the consumer's thread."""

    name = RoundRobinPartitionAssignor.name  # so that it can share a group with workers of an older release

    def __init__(self, me: Member, group_id: str) -> None:
        self._me = me
        self._group_id = group_id
        self._senior: Member | None = None  # None during a rebalance
        self._fellows = {me.identity}  # the members after the last rebalance
        self._waiting_since: float | None = None

    @property
    def admitted(self) -> bool:
        return self._me.admitted

    def seek_admission(self, heartbeats: Collection[WorkerStatus], now: float) -> None:
        """Raises an `Outage` while it is too early to tell, and `BadInput` if the group is another service's."""
        if (senior := self._senior) is None:
            raise Outage("Joining the consumer group.")
        if (senior.namespace, senior.ratings_topic) != (self._me.namespace, self._me.ratings_topic):
            raise self._refusal(senior, f"the namespace {senior.namespace} and the topic {senior.ratings_topic}")
        here = {(worker.name, worker.started) for worker in heartbeats} | {self._me.identity}
        if senior.identity not in here:
            if self._waiting_since is None:
                self._waiting_since = now
            if now > self._waiting_since + HEARTBEAT_PATIENCE:
                raise self._refusal(senior, "another Redis")
            raise Outage(f"The worker {senior.name} is in the consumer group, but has no heartbeat in this Redis.")
        self._me = replace(self._me, admitted=True)

    def metadata(self, topics: Iterable[str]) -> Any:
        self._senior = None
        metadata = RoundRobinPartitionAssignor.metadata(topics)
        metadata.user_data = msgspec.json.encode(self._me)
        return metadata

    def assign(self, cluster: Any, members: Mapping[str, Any]) -> Any:
        introduced = []
        for metadata in members.values():
            with suppress(msgspec.DecodeError):  # an older release says nothing
                introduced.append(msgspec.json.decode(metadata.user_data or b"", type=Member))
        assignments = RoundRobinPartitionAssignor.assign(cluster, members)
        for assignment in assignments.values():
            assignment.user_data = msgspec.json.encode(introduced)
        return assignments

    def on_assignment(self, assignment: Any) -> None:
        members = msgspec.json.decode(assignment.user_data or b"[]", type=list[Member])
        senior = min(members, key=lambda member: member.precedence, default=self._me)
        # Two services can each be admitted while the other is out of the group, so a senior who is new is checked.
        admitted = self._me.admitted and senior.identity in self._fellows
        self._me = replace(self._me, joined_before=True, admitted=admitted)
        self._fellows = {member.identity for member in (self._me, *members)}
        self._waiting_since = None
        self._senior = senior

    def _refusal(self, member: Member, what: str) -> BadInput:
        return BadInput(
            f"The consumer group {self._group_id} belongs to another service: its worker {member.name} uses {what}. "
            "Give this service a kafka.group_id of its own, or stop that one first."
        )
