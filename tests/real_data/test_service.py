"""The public rating files through the whole service, against their reference boards."""

import json
import subprocess
import sys

import pytest

FILES = ["ml-latest-small", "movietweetings-100k", "insteval"]
SCALES = {"ml-latest-small": {"min": 0.5, "step": 0.5}, "movietweetings-100k": {"min": 0, "max": 10}, "insteval": {}}


def case_of(shared, name):
    case = next(case for case in json.loads((shared / "cases/real_data.json").read_text()) if name in case["file"])
    return case, [str(shared / case["file"]), *case["options"].split()]


def assert_board(snapshot, case):
    totals = ("required", "items", "ranked", "ratings")
    assert [snapshot[key] for key in totals] == [case[key] for key in totals]
    rows = [[row["item"], pytest.approx(row["probability"], abs=2e-12), row["ratings"]] for row in snapshot["top"][:10]]
    assert rows == case["top"]


@pytest.mark.parametrize("name", FILES)
def test_demo(shared, name, tmp_path):
    case, arguments = case_of(shared, name)
    output = subprocess.check_output([sys.executable, "-m", "stream_app", "demo", *arguments, "--json"], cwd=tmp_path)
    assert_board(json.loads(output), case)


@pytest.mark.parametrize("name", FILES)
def test_send_to_a_running_worker_as_a_consumer_sees_it(shared, name, make_service):
    case, arguments = case_of(shared, name)
    service = make_service(scale=SCALES[name]).start()
    assert service.json("send", *arguments)["sent"] == case["ratings"]
    assert_board(service.settle().json("top"), case)
    top, short = service.followed()
    assert (top, len(short)) == ([item for item, _, _ in case["top"]], case["items"] - case["ranked"])
    assert service.ids_and_versions_are_sound()
