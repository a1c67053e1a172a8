"""Random histories with distinct times, whose right result does not depend on how they reach Kafka."""

import random

from tests.harness.oracle import EPOCH_MS, exclusions


def random_history(seed, size, *, items=12, users=15, rare=0.02, confidence=0.1):
    """Events with distinct times, oldest first. `rare` is the share that announce, hide, show or erase."""
    chance = random.Random(seed)
    for ts in range(EPOCH_MS, EPOCH_MS + size):
        number = int(items * chance.random() ** 2)
        event = {"item": f"i{number}", "ts": ts}
        if chance.random() < 0.9:
            event["category"] = "abc"[(number + (chance.random() < 0.1)) % 3]
        user = f"u{chance.randrange(users)}"
        if chance.random() < rare:
            action = chance.choice(["announce", "announce", "hide", "show", "erase_user"])
            yield {"action": action, "user": user, "ts": ts} if action == "erase_user" else event | {"action": action}
            continue
        event_id = f"e{chance.randrange(20)}"
        rater = chance.choices([{"user": user}, {"user": user, "id": event_id}, {"id": event_id}, {}], [12, 4, 1, 1])[0]
        if rater and chance.random() < 0.08:
            yield event | rater | {"action": "retract"}
        elif chance.random() < confidence:
            yield event | rater | {"confidence": [chance.randrange(4) for _ in range(4)] + [1]}
        else:
            yield event | rater | {"rating": min(5, chance.randint(1, 5) + (number % 7 == 0))}


def random_row_history(seed, size, *, items, users):
    """Changes to a table, oldest first, as (primary key, Debezium's event or None for a tombstone)."""
    chance = random.Random(seed)
    standing = set()
    ts = EPOCH_MS
    while ts < EPOCH_MS + size:
        key = chance.randrange(size // 3)  # so rows are updated, deleted and inserted again
        op = chance.choice("uuud") if key in standing else "c"
        number = int(items * chance.random() ** 2)
        row = {
            "id": key,
            "item": f"i{number}",
            "user": f"u{chance.randrange(users)}",
            "category": "abc"[number % 3] if chance.random() < 0.9 else None,
            "rating": chance.randint(1, 5) if chance.random() < 0.95 else None,
        }
        yield key, {"op": op, "before": None, "after": None if op == "d" else row, "source": {"ts_ms": ts}}
        standing.add(key)
        ts += 1
        if op == "d":
            standing.remove(key)
            yield key, None
            ts += 1


def rows_as_events(changes, commands):
    """The table as it stands after `changes`, as events that `recount` takes. Each row is a rating of its own."""
    erased = {command["user"] for command in commands if command["action"] == "erase_user"}
    left_out = erased | exclusions(commands)[0]
    inserted = {key: event["source"]["ts_ms"] for key, event in changes if event and event["op"] == "c"}
    table = {key: event and event["after"] for key, event in changes}
    rated = [row for row in table.values() if row and row["rating"] and row["user"] not in left_out]
    events = []
    for row in rated:
        event = {"id": f"r{row['id']}", "item": row["item"], "rating": row["rating"], "ts": inserted[row["id"]]}
        events.append(event | {"category": row["category"]} if row["category"] else event)
    return events + commands
