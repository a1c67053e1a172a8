"""Random histories in each kind of file, against a plain recount, and through `send`'s events back to the same."""

import csv
import json
import random

import pytest

from stream_app.cli.file_options import FileOptions
from stream_app.cli.reading import read_events, read_histograms
from stream_app.inputs.files.events import settings_for_events
from tests.harness.oracle import BOARDS, WEIGHT, random_history, recount, user_of, with_trust
from tests.inputs.records import settings

COLUMNS = ["action", "item", "user", "review_id", "id", "ts", "rating", "confidence", "category", "status"]
COLUMNS += ["trust", "from", "to"]
ITEMS = {"i0": "7", "i1": "007", "i2": 'a"b,é'}


def history(seed):
    """With awkward items, events that have no time, and a status to filter by."""
    chance = random.Random(seed)
    size = chance.choice([4, 60, 400, 400])
    for event in random_history(seed, size, items=3, users=chance.choice([2, 8]), reviews=chance.choice([0, 0.4, 0.9])):
        if "item" in event:
            event["item"] = ITEMS[event["item"]]
        if chance.random() < 0.05:
            del event["ts"]
        yield event | {"status": "spam" if chance.random() < 0.02 else "ok"}


def filtered(events):
    """A rating that fails the filter retracts the rating that it names, if any."""
    for event in events:
        action = event.get("action", "rate")
        if event.get("status") == "ok" or action not in ("rate", "announce"):
            yield event
        elif action == "rate" and (user_of(event) or event.keys() & {"id", "review_id"}):
            yield event | {"action": "retract"}


@pytest.mark.parametrize("repeats", ["latest", "blend"])
@pytest.mark.parametrize("seed", range(16))
def test_every_kind_of_file_ends_on_the_recount(tmp_path, seed, repeats):
    events = list(history(seed))
    if trust := seed % 2:
        events = with_trust(seed, events)
    configured = settings(repeats=repeats, boards=BOARDS, filter={"status": "ok"}, weight=WEIGHT if trust else {})
    (tmp_path / "lines").write_text("\n".join(map(json.dumps, events)))
    with (tmp_path / "table").open("w", encoding="utf-8") as file:
        writer = csv.DictWriter(file, COLUMNS)
        writer.writeheader()
        writer.writerows(events)
    sent = read_events(tmp_path / "table", configured, FileOptions())
    (tmp_path / "sent").write_bytes(b"\n".join(value for chunk in sent for _, value in chunk))

    boards, hidden = recount(list(filtered(events)), repeats == "blend")
    for board in ["all", *boards.keys() & {"genre:b"}]:
        expected = {item: counts for item, counts in boards.get(board, {}).items() if item not in hidden}
        for name, used in (("lines", configured), ("table", configured), ("sent", settings_for_events(configured))):
            found = read_histograms(tmp_path / name, used, FileOptions(), board)
            assert dict(zip(found.items, found.counts.tolist(), strict=True)) == expected
