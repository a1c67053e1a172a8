"""A seeded stream of ratings for a made-up shop."""

import random
from collections.abc import Iterator
from itertools import accumulate, product

import msgspec

from stream_app.settings import Settings

COLOURS = "amber cedar cobalt copper coral ivory jade olive onyx pearl ruby slate"
GOODS = """backpack blanket chair clock grinder kettle lamp mug notebook pan
speaker stool teapot tent umbrella vase wallet watch whisk rug"""
USERS = 5000


def synthetic_ratings(settings: Settings, count: int, seed: int = 1) -> Iterator[list[tuple[bytes | None, bytes]]]:
    """Endless lists of `count` keyed events. A few items are popular, most are not, and some people rate again."""
    shop, chance, values = random.Random(0), random.Random(seed), settings.scale.values
    items = [f"{colour}-{good}" for colour, good in product(COLOURS.split(), GOODS.split())]
    quality = {item: shop.betavariate(7, 3.5) for item in items}
    popularity = list(accumulate(shop.lognormvariate(0, 1.3) for _ in items))

    def rate(item: str) -> tuple[bytes | None, bytes]:
        rating = values[sum(chance.random() < quality[item] for _ in values[1:])]
        event = {"item": item, "rating": rating, "user": f"u{chance.randrange(USERS)}", "category": item.split("-")[1]}
        return item.encode(), msgspec.json.encode(event)

    while True:
        yield [rate(item) for item in chance.choices(items, cum_weights=popularity, k=count)]
