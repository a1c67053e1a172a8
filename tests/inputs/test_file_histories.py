"""Random histories in each kind of file, against a plain recount, and through `send`'s events back to the same."""

import csv
import json
import random
from collections import defaultdict
from fractions import Fraction

import numpy as np
import polars as pl
import pytest

from stream_app.cli.file_options import FileOptions
from stream_app.inputs.files import read_events, read_histograms, settings_for_events
from stream_app.inputs.files.hashing import coded, may_repeat
from tests.inputs.records import settings

COLUMNS = ["action", "item", "user", "id", "ts", "rating", "confidence", "genre", "status"]
ACTIONS = ["rate"] * 90 + ["retract"] * 4 + ["announce", "hide", "show", "show"]


def history(rng):
    for _ in range(rng.choice([3, 400])):
        event = {
            "action": rng.choice(ACTIONS),
            "item": rng.choice(["7", "007", 'a"b,é']),
            "user": rng.choice(["u1", "u1", "u2", "u3", None]),
            "id": rng.choice(["u1", "e2", None, None, None, None]),
            "ts": rng.choice([None, *[rng.randint(-9, 60) * 86_400] * 9]),
            "genre": rng.choice(["x", "y", None]),
            "status": rng.choice(["ok"] * 60 + ["spam"]),
        }
        event |= {"confidence": [rng.randint(0, 2), 1, 1]} if rng.random() < 0.2 else {"rating": rng.randint(1, 3)}
        if event["action"] != "retract" or event["user"] or event["id"]:
            yield event
    yield {"action": "erase_user", "user": "u3"}


def thousandths(weights):
    exact = [Fraction(1000 * weight, sum(weights)) for weight in weights]
    rounded_up = sorted(range(3), key=lambda level: -(exact[level] % 1))[: 1000 - sum(map(int, exact))]
    return [int(share) + (level in rounded_up) for level, share in enumerate(exact)]


def recount(events, board, blend):
    ratings, hidden, counts = defaultdict(dict), {}, defaultdict(lambda: np.zeros(3))
    on_board = {"all": lambda event: True, "g:x": lambda event: event["genre"] == "x"}[board]
    in_order = sorted(enumerate(events[:-1]), key=lambda pair: 1e12 if pair[1]["ts"] is None else pair[1]["ts"])
    for row, event in in_order:
        action, item, good = event["action"], event["item"], event["status"] == "ok"
        key = (item, "user", event["user"]) if event["user"] else (item, "id", event["id"] or row)
        if action in ("hide", "show"):
            hidden[item] = action == "hide"
        elif action == "announce":
            if good and on_board(event):
                counts[item] += 0
        elif action == "retract" or not good or not blend:
            ratings[key].clear()
        if action == "rate" and good and event["user"] != "u3":
            trial = event["id"] or (("row", row) if event["ts"] is None else event["ts"])
            ratings[key].pop(trial, None)
            ratings[key][trial] = event
    for (item, _, _), trials in ratings.items():
        if (newest := list(trials.values())[-16:]) and on_board(newest[-1]):
            shares = [thousandths(e.get("confidence") or [e["rating"] == n for n in (1, 2, 3)]) for e in newest]
            counts[item] += thousandths([sum(level) for level in zip(*shares, strict=True)])
    return {item: (sums / 1000).tolist() for item, sums in counts.items() if not hidden.get(item)}


@pytest.mark.parametrize("repeats", ["latest", "blend"])
@pytest.mark.parametrize("seed", range(12))
def test_every_road_ends_on_the_recount(tmp_path, seed, repeats):
    events = list(history(random.Random(seed)))
    configured = settings(scale={"max": 3}, repeats=repeats, boards=["all", "g:{genre}"], filter={"status": "ok"})
    (tmp_path / "lines").write_text("\n".join(map(json.dumps, events)))
    with (tmp_path / "table").open("w", encoding="utf-8") as file:
        writer = csv.DictWriter(file, COLUMNS)
        writer.writeheader()
        writer.writerows(events)
    sent = read_events(tmp_path / "table", configured, FileOptions())
    (tmp_path / "sent").write_bytes(b"\n".join(value for chunk in sent for _, value in chunk))

    for board in ["all", "g:x"][: 1 + (len(events) > 9)]:
        for name, used in (("lines", configured), ("table", configured), ("sent", settings_for_events(configured))):
            found = read_histograms(tmp_path / name, used, FileOptions(), board)
            assert dict(zip(found.items, found.counts.tolist(), strict=True)) == recount(
                events, board, repeats == "blend"
            )


def test_hashing_is_exact_where_slots_collide():
    numbers = np.random.default_rng(1).integers(0, 200_000, 300_000)
    ids = pl.Series(numbers).cast(pl.String)
    names, codes = coded(ids)
    assert names == sorted(set(ids))
    assert [names[code] for code in codes] == ids.to_list()
    assert may_repeat(ids.to_frame()).filter(ids.is_duplicated()).all()
