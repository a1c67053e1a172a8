"""Random histories of events, and their right result worked out plainly, with none of the product's code."""

import random
from collections import defaultdict
from fractions import Fraction

EPOCH_MS = 1_700_000_000_000
BOARDS = ["all", "genre:{category}"]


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


def thousandths(weights):
    exact = [Fraction(1000 * weight, sum(weights)) for weight in weights]
    shares = [int(share) for share in exact]
    for level in sorted(range(5), key=lambda level: shares[level] - exact[level])[: 1000 - sum(shares)]:
        shares[level] += 1
    return shares


def shares_of(event):
    if "confidence" in event:
        return thousandths(event["confidence"])
    return [1000 * (event["rating"] == stars) for stars in range(1, 6)]


def boards_of(event):
    return ["all", *([f"genre:{event['category']}"] if "category" in event else [])]


def recount(events, blend=False):
    """Each board's histograms, and the hidden items."""
    erased = {event["user"] for event in events if event.get("action") == "erase_user"}
    trials, hidden = defaultdict(dict), set()
    boards = defaultdict(lambda: defaultdict(lambda: [0] * 5))
    for event in sorted(events, key=lambda event: event["ts"]):
        action = event.get("action", "rate")
        rating = event.get("item"), event.get("user") or event.get("id") or event["ts"]
        if action in ("hide", "show"):
            (hidden.add if action == "hide" else hidden.discard)(event["item"])
        elif action == "announce":
            for board in boards_of(event):
                boards[board].setdefault(event["item"], [0] * 5)
        elif action == "retract":
            trials[rating].clear()
        elif action == "rate" and event.get("user") not in erased:
            trials[rating][event.get("id", event["ts"]) if blend else None] = event
    for (item, _), standing in trials.items():
        if newest := sorted(standing.values(), key=lambda event: event["ts"])[-16:]:
            shares = (
                shares_of(newest[0])
                if len(newest) == 1
                else thousandths([*map(sum, zip(*map(shares_of, newest), strict=True))])
            )
            for board in boards_of(newest[-1]):
                boards[board][item] = [*map(sum, zip(boards[board][item], shares, strict=True))]
    histograms = {
        name: {item: [n / 1000 for n in counts] for item, counts in board.items()} for name, board in boards.items()
    }
    return histograms, hidden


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
    table = {key: event and event["after"] for key, event in changes}
    rated = [row for row in table.values() if row and row["rating"] and row["user"] not in erased]
    events = []
    for row in rated:
        event = {"id": f"r{row['id']}", "item": row["item"], "rating": row["rating"], "ts": EPOCH_MS}
        events.append(event | {"category": row["category"]} if row["category"] else event)
    return events + commands
