"""The demo's made-up shop: its products, some weeks of their ratings, and more as time passes. All is seeded."""

import random
from collections.abc import Iterator
from itertools import accumulate, product
from typing import Any

import msgspec

from stream_app import limits
from stream_app.settings import Scale, Settings

type Record = tuple[bytes, bytes]  # a key and a value

COLOURS = ("amber", "cedar", "cobalt", "copper", "coral", "ivory", "jade", "olive", "onyx", "pearl", "ruby", "slate")
CATEGORIES = {
    "Kitchen": ("grinder", "kettle", "mug", "pan", "stool", "teapot", "whisk"),
    "Living": ("blanket", "chair", "clock", "lamp", "rug", "speaker", "stool", "vase"),
    "Office": ("chair", "clock", "lamp", "mug", "notebook"),
    "Travel": ("backpack", "blanket", "speaker", "tent", "umbrella", "wallet", "watch"),
}
IN_SIZES = ("backpack", "blanket", "pan", "rug", "tent")  # goods whose sizes are variants
SIZES = ("small", "large")
DISCONTINUED = 0.02  # the share of products that keep their ratings, but are on no board
USERS = 200_000

DAY = 86_400
HISTORY_RATINGS = 20_000
HISTORY_SECONDS = 42 * DAY
BOMB_RATINGS = 60  # of the lowest level, for a best seller, a few hours ago
RATINGS_A_SECOND = 40
# Every so often another good product comes into fashion for a while. That is what moves the trending board.
FASHION_EVERY_SECONDS = 10
FASHIONS_AT_ONCE = 3
FASHION_SHARE = 0.6  # of the new ratings

CATALOG = {"topic": "products", "fields": {"item": "sku", "parent": "parent_sku"}, "filter": {"listed": True}}
BOARDS = ("trending", "this-week", "category:{catalog.categories}")
RANKINGS = {
    "trending": {"model": "score", "half_life": "20s"},
    "this-week": {"model": "score", "window": "7d"},
    "category:*": {"model": "score"},
}


def shop_flags(settings: Settings) -> dict[str, object]:
    """For `load_settings`: the shop's catalogue, and its boards beside those of these settings."""
    own = [board for board in settings.input.boards if board not in settings.input.catalog_templates]
    boards = [*dict.fromkeys([*own, *BOARDS])][: limits.BOARD_TEMPLATES]
    return {"catalog": CATALOG, "input.boards": boards, "boards": RANKINGS | settings.boards, "input.weight": {}}


class Shop:
    """A few products are popular, and most are not. Times are in seconds since 1970."""

    def __init__(self, scale: Scale) -> None:
        self._values = scale.values
        self._chance = chance = random.Random(0)
        goods = sorted({good for goods in CATEGORIES.values() for good in goods})
        self._products = list(product(COLOURS, goods))
        self._quality = {each: chance.betavariate(7, 3.5) for each in self._products}
        popularity = {each: chance.lognormvariate(0, 1.3) for each in self._products}
        self._popularity = list(accumulate(popularity.values()))
        self._listed = [each for each in self._products if chance.random() >= DISCONTINUED]
        self._fashions = sorted(self._listed, key=self._quality.__getitem__)[-len(self._listed) // 8 :]
        chance.shuffle(self._fashions)
        self._bombed = max((each for each in self._listed if each[1] not in IN_SIZES), key=popularity.__getitem__)
        self._rated_until = 0.0

    def products(self) -> Iterator[Record]:
        for colour, good in self._products:
            sku = f"{colour}-{good}"
            name = f"{colour} {good}".capitalize()
            categories = [category for category, goods in CATEGORIES.items() if good in goods]
            record = {"sku": sku, "name": name, "categories": categories, "listed": (colour, good) in self._listed}
            yield _keyed(sku, record)
            for size in SIZES if good in IN_SIZES else ():
                yield _keyed(f"{sku}-{size}", record | {"sku": f"{sku}-{size}", "parent_sku": sku})

    def history(self, now: float) -> Iterator[Record]:
        """Oldest first. It ends with a minute as busy as those to come."""
        times = sorted(now - DAY / 6 - self._chance.uniform(0, HISTORY_SECONDS) for _ in range(HISTORY_RATINGS))
        for time in times:
            yield self._rating(self._any_product(), time)
        for number in range(BOMB_RATINGS):
            yield self._rating(self._bombed, now - DAY / 8 + 30 * number, quality=0)
        yield from self.ratings_until(now)

    def ratings_until(self, now: float) -> Iterator[Record]:
        """Those since the last call, or of the last minute if that is longer ago."""
        since = max(self._rated_until, now - 60)
        self._rated_until = now
        for tick in range(int(since * RATINGS_A_SECOND), int(now * RATINGS_A_SECOND)):
            time = tick / RATINGS_A_SECOND
            follows_fashion = self._chance.random() < FASHION_SHARE
            yield self._rating(self._in_fashion(time) if follows_fashion else self._any_product(), time)

    def _any_product(self) -> tuple[str, str]:
        return self._chance.choices(self._products, cum_weights=self._popularity)[0]

    def _in_fashion(self, time: float) -> tuple[str, str]:
        newest = int(time // FASHION_EVERY_SECONDS)
        return self._fashions[(newest - self._chance.randrange(FASHIONS_AT_ONCE)) % len(self._fashions)]

    def _rating(self, rated: tuple[str, str], time: float, quality: float | None = None) -> Record:
        chance = self._chance
        colour, good = rated
        sku = f"{colour}-{good}-{chance.choice(SIZES)}" if good in IN_SIZES else f"{colour}-{good}"
        level = chance.binomialvariate(len(self._values) - 1, self._quality[rated] if quality is None else quality)
        event = {"item": sku, "rating": self._values[level], "user": f"u{chance.randrange(USERS)}"}
        return _keyed(sku, event | {"ts": int(time * 1000), "category": good})


def _keyed(sku: str, record: dict[str, Any]) -> Record:
    return sku.encode(), msgspec.json.encode(record)
