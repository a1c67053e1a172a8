"""Random catalogues, and the boards that they and the clock make of a history, with none of the product's code."""

import random
from collections import defaultdict
from math import floor

from tests.harness.oracle import LEVELS, counted_ratings

CATALOG = {"fields": {"item": "sku", "parent": "of"}, "split": {"shelves": "|"}, "filter": {"sold": True}}
SHELVES = "shelf:{catalog.shelves}"


def random_products(seed, size, items):
    """Each is an item and its record, or None for a tombstone. Their order is that of time."""
    chance = random.Random(seed)
    for number in range(size):
        item = f"i{chance.randrange(items + 2)}"  # two are never rated
        record = {"sku": item, "name": f"Model {number}", "sold": chance.random() < 0.9}
        record["shelves"] = "|".join(chance.sample("wxyz", chance.choice([0, 1, 1, 2])))
        if chance.random() < 0.25:
            record["of"] = f"i{chance.randrange(items)}"
        yield item, record if chance.random() < 0.9 else None


def standing_products(products):
    return {item: record for item, record in dict(products).items() if record}


def aged_counts(events, at_ms, *, window_s=None, half_life_s=None, category=None, blend=False):
    """Each item's own histogram, if it is not all zero."""
    sums = defaultdict(lambda: [0.0] * LEVELS)
    for item, event, shares in counted_ratings(events, blend):
        age = max(at_ms - event["ts"], 0) / 1000
        if category in (None, event.get("category")) and (window_s is None or age <= window_s):
            weight = 0.5 ** (age / half_life_s) if half_life_s else 1
            sums[item] = [total + share * weight for total, share in zip(sums[item], shares, strict=True)]
    rounded = {item: [floor(total + 0.5) / 1000 for total in totals] for item, totals in sums.items()}
    return {item: counts for item, counts in rounded.items() if any(counts)}


def through_catalog(own, products, *, shelf=None, only_rated=False):
    """The board that these items' own histograms give."""
    records = standing_products(products)
    parents = {item: record["of"] for item, record in records.items() if record.get("of", item) != item}
    variants = defaultdict(list)
    for variant, parent in parents.items():
        variants[parent].append(variant)
    board = {}
    for item, record in records.items():
        parts = [own[each] for each in [item, *variants[item]] if each in own]
        on_shelf = shelf is None or shelf in record["shelves"].split("|")
        if record["sold"] and item not in parents and on_shelf and (parts or not only_rated):
            board[item] = [round(sum(part[level] for part in parts), 3) for level in range(LEVELS)]
    return board
