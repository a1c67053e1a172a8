"""Who may stay in a consumer group, with the rebalances played by hand."""

import pytest
from aiokafka.cluster import ClusterMetadata

from stream_app.errors import BadInput, Outage
from stream_app.ingest.membership import HEARTBEAT_PATIENCE, Member, Membership
from stream_app.store.status import WorkerStatus


def worker(started, namespace="pundit"):
    return Membership(Member("same-name:1", started, namespace, "ratings"), "group")


def heartbeat(started):
    return WorkerStatus("same-name:1", 0, [], 0, 0, None, started)


def rebalance(*workers):
    members = {str(place): each.metadata(["ratings"]) for place, each in enumerate(workers)}
    assignments = workers[-1].assign(ClusterMetadata(), members)
    for place, each in enumerate(workers):
        each.on_assignment(assignments[str(place)])


def test_a_newcomer_waits_for_the_seniors_heartbeat_and_is_refused_if_none_comes():
    senior, colleague, stranger = worker(5), worker(2), worker(1)
    rebalance(senior)
    rebalance(senior, colleague, stranger)
    senior.seek_admission([], 0)
    for newcomer in (colleague, stranger):
        with pytest.raises(Outage):
            newcomer.seek_admission([heartbeat(1)], 0)
    colleague.seek_admission([heartbeat(5)], 1)
    with pytest.raises(BadInput, match="another Redis"):
        stranger.seek_admission([heartbeat(1)], HEARTBEAT_PATIENCE + 1)
    assert [each.admitted for each in (senior, colleague, stranger)] == [True, True, False]


def test_of_two_services_that_start_together_exactly_one_stays():
    first, second = worker(1), worker(2, "other")
    rebalance(second, first)
    first.seek_admission([], 0)
    with pytest.raises(BadInput, match="namespace pundit"):
        second.seek_admission([], 0)
