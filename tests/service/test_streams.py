"""Short streams with their right results, most of them faults that other rating systems have shipped.

With --kafka each goes through a worker of its own. Otherwise it goes straight to the same decoder, store and ranker,
since starting so many workers takes minutes.
"""

import json
import time
from pathlib import Path

import pytest

from tests.harness.ranker import SteppedRanker
from tests.harness.store import Store

CASES = json.loads(Path(__file__).with_name("streams.json").read_text())


def records_of(case):
    """Each event with its key, partition and timestamp."""
    count = len(case["events"])
    first_ms = int(time.time() * 1000)
    keys = case.get("keys", [None] * count)
    return zip(
        case["events"], keys, case.get("partitions", [0] * count), range(first_ms, first_ms + count), strict=True
    )


def through_a_worker(case, board, make_service):
    service = make_service(**case.get("settings", {})).start()
    for event, key, partition, timestamp in records_of(case):
        service.send(event, keys=[key], partition=partition, timestamp=timestamp)
    service.settle()
    return service.reader, service.counts(board), len(service.dead_letters()), service.followed(board)


def with_no_broker(case, board, redis_url):
    store = Store(redis_url, **case.get("settings", {}))
    ranker = SteppedRanker(store, time.time())
    rejects = []
    for event, key, partition, timestamp in records_of(case):
        store.apply(event, keys=[key], partition=partition, timestamps=[timestamp], rejects=rejects)
        ranker.settle()
    return store.reader, store.counts(board), len(rejects), (ranker.lists.get(board, []), ranker.asked(board))


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_stream(request, redis_url, case):
    board = case.get("board", "all")
    if request.config.getoption("--kafka"):
        reader, counts, dead_letters, followed = through_a_worker(case, board, request.getfixturevalue("make_service"))
    else:
        reader, counts, dead_letters, followed = with_no_broker(case, board, redis_url)
    found = {
        "counts": counts,
        "needs": reader.missing(board),
        "top": [[row.item, row.probability] for row in reader.snapshot(board).top],
        "dead_letters": dead_letters,
    }
    expected = {name: case[name] for name in found if name in case}
    assert {name: found[name] for name in expected} == expected
    assert followed == ([item for item, _ in found["top"]], set(found["needs"]))
