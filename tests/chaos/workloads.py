"""What each service of a chaos run is sent, and the plain events that its result must equal."""

import json
import random
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tests.harness.history import random_history, random_row_history, rows_as_events
from tests.harness.oracle import BOARDS, EPOCH_MS, WEIGHT, with_trust
from tests.harness.shop import SHELVES, random_products

COMMANDS = ("announce", "hide", "show", "erase_user", "exclude", "include")
WINDOW_DAYS = 30
EXCLUSIONS = 100  # and inclusions, about, in each workload


class Record(NamedTuple):
    value: bytes | None
    key: bytes | None = None
    is_command: bool = False  # whether it goes to the commands topic
    is_product: bool = False  # or to the catalogue's


@dataclass
class Workload:
    name: str
    workers: int
    input: dict  # the table [input]
    records: list[Record]  # in the order of sending, with the bad ones
    bad: set[bytes]
    events: list[dict]
    products: Sequence[tuple[str, dict | None]] = ()

    @property
    def has_commands_topic(self):
        return any(record.is_command for record in self.records)

    @property
    def is_keyed(self):
        return any(record.key and not record.is_product for record in self.records)


def workloads(seed, size):
    return [newest_wins(seed, size // 2), blended(seed + 1, size // 4), debezium_rows(seed + 2, size // 4)]


def newest_wins(seed, size):
    """Default settings: one unkeyed topic, with ratings and commands out of order."""
    chance = random.Random(seed)
    events = [_unweighted(event) for event in _events(seed, size)]
    records = [Record(_json(event)) for event in _out_of_order(chance, events)]
    bad = _bad_records(chance, size)
    return Workload("events", 3, {"boards": BOARDS}, _scatter(chance, bad, records), _values(bad), events)


def blended(seed, size):
    """The same with blended, weighted re-ratings, commands on a topic of their own, a catalogue and a window."""
    chance = random.Random(seed)
    events = _half_recent(_events(seed, size))
    products = list(random_products(seed, size // 10, items=size // 50))
    records = [
        Record(_json(event), is_command=event.get("action") in COMMANDS) for event in _out_of_order(chance, events)
    ]
    bad = _bad_records(chance, size)
    table = {"boards": [*BOARDS, SHELVES, "recent"], "repeats": "blend", "weight": WEIGHT}
    listings = [Record(record and _json(record), item.encode(), is_product=True) for item, record in products]
    records = _interleave(listings, _scatter(chance, bad, records))
    return Workload("blend", 2, table, records, _values(bad), events, products)


def debezium_rows(seed, size):
    """A table's changes in order, keyed by primary key, with commands on a topic of their own."""
    chance = random.Random(seed)
    commands = [event for event in _events(seed, size) if event.get("action") in COMMANDS]
    bad = [record._replace(key=_json({"id": -1})) for record in _bad_records(chance, size)]
    changes = list(random_row_history(seed, size - len(commands) - len(bad), items=size // 100, users=size // 500))
    records = [Record(event and _json(event), _json({"id": key})) for key, event in changes]
    others = bad + [Record(_json(command), is_command=True) for command in commands]
    table = {"boards": BOARDS, "format": "debezium"}
    events = rows_as_events(changes, commands)
    return Workload("debezium", 2, table, _scatter(chance, others, records), _values(bad), events)


def _events(seed, size):
    good = size - size // 500
    history = random_history(seed, good, items=size // 50, users=size // 500, rare=0.002, confidence=0.02)
    chance = random.Random(seed)
    events = [_as_review(chance, event) if chance.random() < 0.3 else event for event in history]
    return with_trust(seed, events, share=EXCLUSIONS / good)[:good]


def _half_recent(events):
    """The later half moves to yesterday, so that no rating is near the edge of the window."""
    middle = statistics.median(event["ts"] for event in events)
    shift = int(time.time() - 86_400) * 1000 - EPOCH_MS
    times = ("ts", "from", "to")
    return [
        each | {name: each[name] + shift * (each[name] > middle) for name in each.keys() & times} for each in events
    ]


def _unweighted(event):
    return {field: value for field, value in event.items() if field != WEIGHT["field"]}


def _as_review(chance, event):
    """With a review id. Some edits then leave out the user, and some retractions the item too."""
    if not {"item", "user"} <= event.keys():
        return event
    review = event | {"review_id": f"{event['item']}/{event['user']}/{chance.randrange(2)}"}
    if chance.random() < 0.3:
        del review["user"]
        if review.get("action") == "retract":
            del review["item"]
    return review


def _bad_records(chance, size):
    shapes = '{"item": "bad%d", "rating": 9}', "{broken %d", '{"rating": 3, "id": %d}'
    return [Record((chance.choice(shapes) % number).encode()) for number in range(size // 500)]


def _out_of_order(chance, events):
    """Each is late by up to a twentieth of the whole."""
    places = sorted(range(len(events)), key=lambda place: place + chance.uniform(0, len(events) / 20))
    return [events[place] for place in places]


def _scatter(chance, few, many):
    """`many` in their order, with `few` at random places among them."""
    placed = [*enumerate(many), *((chance.uniform(0, len(many)), record) for record in few)]
    return [record for _, record in sorted(placed, key=lambda pair: pair[0])]


def _interleave(*lists):
    """Evenly, each in its order."""
    placed = [(place / len(records), record) for records in lists for place, record in enumerate(records)]
    return [record for _, record in sorted(placed, key=lambda pair: pair[0])]


def _values(records):
    return {record.value for record in records}


def _json(document):
    return json.dumps(document).encode()
