"""Short streams with their right results, most of them faults that other rating systems have shipped."""

import json
import time
from pathlib import Path

import pytest

CASES = json.loads(Path(__file__).with_name("streams.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_stream(make_service, case):
    service = make_service(**case.get("settings", {})).start()
    count = len(case["events"])
    records = zip(case["events"], case.get("keys", [None] * count), case.get("partitions", [0] * count), strict=True)
    first_ms = int(time.time() * 1000)
    for place, (event, key, partition) in enumerate(records):
        service.send(event, keys=[key], partition=partition, timestamp=first_ms + place)
    service.settle()
    board = case.get("board", "all")
    found = {
        "counts": service.counts(board),
        "needs": service.needs(board),
        "top": [[row["item"], row["probability"]] for row in service.snapshot(board)["top"]],
        "dead_letters": len(service.dead_letters()),
    }
    expected = {name: case[name] for name in found if name in case}
    assert {name: found[name] for name in expected} == expected
    assert service.followed(board) == ([item for item, _ in found["top"]], set(found["needs"]))
