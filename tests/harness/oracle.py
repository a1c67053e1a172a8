"""Random histories of events, and their right result worked out plainly, with none of the product's code.

A history is a list of events in our own JSON. Its order is the tie-break: of two events with one `ts`, the later wins.
"""

import random
from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction
from math import floor, inf

from xxhash import xxh3_128_digest

EPOCH_MS = 1_700_000_000_000
BOARDS = ["all", "genre:{category}"]
LEVELS = 5
TRIALS = 16
GUESTS = [0, "0", "guest", "GUEST", "Anonymous", "NULL"]
WEIGHT = {"field": "trust", "values": {"buyer": 1, "visitor": 0.25, "new": 0.333, "doubtful": 0.001, "spam": 0}}


def random_history(seed, size, *, items=6, users=8, reviews=0.4, rare=0.03, confidence=0.1):
    """Valid events, in no order of time and with many equal times.

    `reviews` is the share of ratings and retractions with a review id, and `rare` the share of events that announce,
    hide, show or erase.
    """
    chance = random.Random(seed)
    names = [f"r{number}" for number in range(max(2, min(size // 4, 2 * items * users)))]
    homes = {name: (_item(chance, items), f"u{chance.randrange(users)}") for name in names}
    events = []
    for _ in range(size):
        event = {"item": _item(chance, items), "ts": EPOCH_MS + chance.randrange(size // 2 + 1)}
        if chance.random() < 0.9:
            event["category"] = chance.choice("aaabc")
        if chance.random() < rare:
            events.append(_moderation(chance, event, users))
        elif chance.random() < reviews:
            events.append(_of_review(chance, event, homes, users, confidence))
        else:
            events.append(_without_review(chance, event, names, users, confidence))
    return events


def with_trust(seed, events, *, share=0.03):
    """The same history with weights, and with exclusions and inclusions among its events. Its periods overlap."""
    chance = random.Random(seed)
    items = [event["item"] for event in events if "item" in event]
    users = [user for event in events if (user := user_of(event))]
    times = [event["ts"] for event in events if "ts" in event] or [EPOCH_MS]
    targets = [{"user": user} for user in chance.sample(users, min(len(users), 3))]
    for item in chance.sample(items, min(len(items), 6)):
        start = chance.choice(times)
        targets.append({"item": item, "from": start, "to": start + 1 + chance.randrange(len(times) // 6 + 1)})
    mixed = []
    for event in events:
        mixed.append(event | {"trust": chance.choice(["buyer", "buyer", *WEIGHT["values"]])})
        if targets and chance.random() < share:
            action = chance.choice(["exclude", "exclude", "include"])
            mixed.append({"action": action, "ts": chance.choice(times)} | chance.choice(targets))
    return mixed


def _item(chance, items):
    return f"i{int(items * chance.random() ** 2)}"


def _moderation(chance, event, users):
    action = chance.choice(["announce", "announce", "hide", "show", "erase_user"])
    if action == "erase_user":  # most users stay, however long the history
        return {"action": action, "user": f"u{chance.randrange(users // 4 + 1)}", "ts": event["ts"]}
    return event | {"action": action}


def _score(chance, confidence):
    if chance.random() < confidence:
        return {"confidence": [chance.randrange(4) for _ in range(LEVELS - 1)] + [1]}
    return {"rating": chance.randint(1, LEVELS)}


def _of_review(chance, event, homes, users, confidence):
    review_id = event["review_id"] = chance.choice(list(homes))
    item, author = homes[review_id]
    if chance.random() < 0.9:  # else the review id is on two items
        event["item"] = item
    another = f"u{chance.randrange(users)}"
    event |= chance.choices([{"user": author}, {}, {"user": chance.choice(GUESTS)}, {"user": another}], [20, 14, 3, 2])[
        0
    ]
    if chance.random() < 0.2:
        event["id"] = f"e{chance.randrange(20)}"
    if chance.random() < 0.8:
        return event | _score(chance, confidence)
    if chance.random() < 0.5:
        del event["item"]
    return event | {"action": "retract"}


def _without_review(chance, event, review_ids, users, confidence):
    user = {"user": f"u{chance.randrange(users)}"}
    guest = {"user": chance.choice(GUESTS)}
    id = {"id": chance.choice(review_ids) if chance.random() < 0.3 else f"e{chance.randrange(20)}"}
    event |= chance.choices([user, user | id, id, guest | id, guest, {}], [12, 4, 2, 1, 1, 1])[0]
    if (user_of(event) or "id" in event) and chance.random() < 0.1:
        return event | {"action": "retract"}
    return event | _score(chance, confidence)


def user_of(event):
    user = event.get("user")
    return None if user is None or str(user).lower() in ("0", "guest", "anonymous", "null") else user


def thousandths(weights):
    """By largest remainder; ties go to the lower level."""
    exact = [Fraction(1000 * weight, sum(weights)) for weight in weights]
    shares = [int(share) for share in exact]
    for level in sorted(range(LEVELS), key=lambda level: shares[level] - exact[level])[: 1000 - sum(shares)]:
        shares[level] += 1
    return shares


def shares_of(event):
    if "confidence" in event:
        return thousandths(event["confidence"])
    return [1000 * (event["rating"] == stars) for stars in range(1, LEVELS + 1)]


def weighted(shares, event):
    weight = Fraction(str(WEIGHT["values"][event.get("trust", "buyer")]))
    return [floor(share * weight + Fraction(1, 2)) for share in shares]


def boards_of(event):
    return ["all", *([f"genre:{event['category']}"] if event.get("category") else [])]


@dataclass
class Entry:
    """A rating or a retraction in its group."""

    place: int  # in the order of time
    event: dict
    review_id: str | None
    retracts: bool


def recount(events, blend=False):
    """Each board's histograms, and the hidden items. An event with no `ts` is newer than all that have one."""
    events = sorted(events, key=lambda event: event.get("ts", inf))
    boards = defaultdict(lambda: defaultdict(lambda: [0] * LEVELS))
    hidden = set()
    for event in events:
        if event.get("action") == "hide":
            hidden.add(event["item"])
        elif event.get("action") == "show":
            hidden.discard(event["item"])
        elif event.get("action") == "announce":
            for board in boards_of(event):
                boards[board].setdefault(event["item"], [0] * LEVELS)

    for item, newest, shares in counted_ratings(events, blend):
        for board in boards_of(newest):
            boards[board][item] = [sum(pair) for pair in zip(boards[board][item], shares, strict=True)]

    histograms = {
        name: {item: [count / 1000 for count in counts] for item, counts in board.items()}
        for name, board in boards.items()
    }
    return histograms, hidden


def counted_ratings(events, blend=False):
    """Each rating that adds something: its item, its newest event, and its weighted shares in thousandths."""
    events = sorted(events, key=lambda event: event.get("ts", inf))
    users, periods = exclusions(events)
    for (item, rater), group in _groups(events).items():
        if not (counted := _trials(group) if blend else _latest(group)):
            continue
        newest = counted[-1].event
        by_excluded_user = rater[0] == "user" and rater[1] in users
        in_period = any(named == item and start <= newest.get("ts", inf) < end for named, start, end in periods)
        mean = thousandths([sum(level) for level in zip(*(shares_of(each.event) for each in counted), strict=True)])
        if not by_excluded_user and not in_period and any(shares := weighted(mean, newest)):
            yield item, newest, shares


def exclusions(events):
    """The users, and the (item, from, to), whose newest event excludes them."""
    newest = {}
    for event in sorted(events, key=lambda event: event.get("ts", inf)):
        if event.get("action") in ("exclude", "include"):
            newest[event.get("user") or (event["item"], event["from"], event["to"])] = event["action"]
    excluded = {target for target, action in newest.items() if action == "exclude"}
    periods = {target for target in excluded if isinstance(target, tuple)}
    return excluded - periods, periods


def _groups(events):
    """The ratings and retractions by item and rater, oldest first."""
    erased = {event["user"] for event in events if event.get("action") == "erase_user"}
    events = [event for event in events if event.get("action", "rate") in ("rate", "retract")]
    items_of = defaultdict(set)  # each review id
    named = defaultdict(set)  # the users of each review
    for event in events:
        if "item" in event and "review_id" in event:
            items_of[event["review_id"]].add(event["item"])
            named[event["item"], event["review_id"]] |= {user_of(event)} - {None}

    groups = defaultdict(list)
    for place, event in enumerate(events):
        review_id = event.get("review_id")
        for item in [event["item"]] if "item" in event else items_of[review_id]:
            users = named[item, review_id] if review_id else {user_of(event)} - {None}
            if users:
                rater = "user", min(users, key=lambda user: xxh3_128_digest(user.encode()))
            else:
                rater = "id", review_id or event.get("id") or place
            retracts = event.get("action") == "retract"
            if not users & erased:
                groups[item, rater].append(Entry(place, event, review_id, retracts))
    return groups


def _stands(rating, group):
    """Whether no newer retraction is of the whole group or of its review."""
    newer = [each for each in group if each.retracts and each.place > rating.place]
    return not any(each.review_id in (None, rating.review_id) for each in newer)


def _latest(group):
    """The one rating that counts, in a list, or none."""
    newest = group[-1]
    if newest.review_id is None and not newest.retracts:
        return [newest]
    return [each for each in group if each.review_id and not each.retracts and _stands(each, group)][-1:]


def _trials(group):
    """The trials that are averaged, oldest first."""
    by_name = {}
    for each in group:
        if not each.retracts:
            name = each.event.get("id") or each.review_id or each.event.get("ts", ("untimed", each.place))
            by_name[each.review_id, name] = each
    standing = [each for each in by_name.values() if _stands(each, group)]
    return sorted(standing, key=lambda each: each.place)[-TRIALS:]
