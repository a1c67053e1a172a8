"""A made-up shop with something for every page: 520 numbered products, odd names, a review bomb and 250 aisles."""

import time

DAY = 86_400
NUMBERED = [str(number) for number in range(1, 521)]
UNRATED = [f"new-{number:02}" for number in range(40)]
TAG = "<img src=x onerror=alert(1)>"
BOMBED = "it's $(touch hacked) `id` \x03\n!x"
LONG_TITLES = {f"long-{colour}": f"{'Extraordinarily ' * 8}long kettle in {colour}" for colour in ("red", "tan")}
TITLES = {
    **{item: f"Model {int(item) * 37 % 1000}" for item in NUMBERED},
    **{item: f"Newcomer {item[-2:]}" for item in UNRATED},
    **LONG_TITLES,
    "few": "Crème Brûlée Torch",
    "AC/DC": TAG,
    BOMBED: "Bombed Teapot",
}
SHELVES = {"AC/DC": "..", "few": "docudrama", "1": "drama", "2": "drama", "3": "drama"}
SETTINGS = {
    "ranking": {"c": 3, "epsilon": 1, "depth": 20, "debounce": 0.1, "max_wait": 0.3},  # three ratings rank an item
    "input": {"boards": ["all", "shelf:{catalog.shelf}", "aisle:{aisle}"]},
    "catalog": {"topic": "browser-products"},
}


def ratings(item, *stars, **fields):
    return [{"item": item, "rating": rating, **fields} for rating in stars]


def stock(service):
    products = [{"item": item, "title": title, "shelf": SHELVES.get(item)} for item, title in TITLES.items()]
    products.append({"item": "untitled-thing"})
    service.send(*products, keys=[each["item"] for each in products], topic=SETTINGS["catalog"]["topic"])
    service.send(*[event for item in NUMBERED for event in ratings(item, 1 + int(item) % 4, 3, 1 + int(item) % 3)])
    service.send(*[event for item in [*LONG_TITLES, "AC/DC"] for event in ratings(item, 5, 5, 5)])
    now = int(time.time())
    past = [event for day in range(30) for event in ratings(BOMBED, 5 - day % 3 // 2, ts=now - (day + 2) * DAY)]
    service.send(*past, *ratings("few", 2), *ratings("few", 9)).start()
    service.send(*ratings(BOMBED, *[1] * 25, ts=int(time.time()))).settle()
    service.wait_until(lambda: service.reader.status().alerts)
    return service
