"""Reads that wait for Redis at the same time."""

from threading import Barrier

import pytest

from stream_app.errors import Outage
from stream_app.store.overlap import AT_ONCE, read_each, scan_each


def test_every_page_comes_once_and_in_its_scans_order_also_if_it_is_empty():
    scans = {key: [[], *([key, page] for page in range(key % 5))] for key in range(3 * AT_ONCE)} | {"none": []}
    found = {key: [] for key in scans}
    for key, page in scan_each(lambda key: iter(scans[key]), scans):
        found[key].append(page)
    assert found == scans


def test_reads_and_scans_wait_together():
    all_waiting = Barrier(3, timeout=30)

    def read(key):
        all_waiting.wait()
        return key.upper()

    expected = [("a", "A"), ("b", "B"), ("c", "C")]
    assert list(read_each(read, "abc")) == expected
    assert list(scan_each(lambda key: map(read, key), "abc")) == expected


def test_an_outage_in_one_scan_reaches_the_caller():
    def scan(key):
        yield key
        if key == "b":
            raise Outage("gone")

    with pytest.raises(Outage, match="gone"):
        list(scan_each(scan, "abc"))
