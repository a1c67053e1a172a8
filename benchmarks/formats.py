"""Ingest rate and the longest Lua call for each format and feature, against plain ratings in the same run."""

import json
from typing import NamedTuple

from benchmarks import debezium_shapes as debezium
from benchmarks.rig import OWN_JSON, Run, histograms_of, made_up_ratings, rig
from benchmarks.timing import report

EVENTS, RUNS = 1_000_000, 7
MAPPED = '{"review":{"sku":"<item>","stars":<rating>,"at":<ts>},"author":{"id":"<user>"},"status":"live"}'
PATHS = {"item": "review.sku", "rating": "review.stars", "ts": "review.at", "user": "author.id"}
DATA = '{"item":"<item>","rating":<rating>,"user":"<user>"}'
ATTRIBUTES = {"specversion": "1.0", "id": "3f2a9c1e-7b4d-4e8a-9c41-<ts>", "source": "/shop/reviews"}
ATTRIBUTES |= {"type": "com.shop.review.rated", "time": "<created>"}
STRUCTURED = json.dumps(ATTRIBUTES | {"datacontenttype": "application/json"})[:-1] + f', "data": {DATA}}}'
HEADERS = {f"ce_{name}": text for name, text in ATTRIBUTES.items()} | {"content-type": "application/json"}
CONFIDENCE = OWN_JSON.replace('"rating":<rating>', '"confidence":[0,0,1,<rating>,2]')
ROWS, CLOUD = {"format": "debezium"}, {"format": "cloudevents"}


class Case(NamedTuple):
    value: str
    source: dict  # the [input] table
    key: str = "<item>"
    headers: dict | None = None
    counts_as_plain: bool = True


CASES = {
    "Plain ratings": Case(OWN_JSON, {}),
    "Usual names": Case('{"asin":"<item>","overall":<rating>,"reviewerID":"<user>","timestamp":<ts>}', {}),
    "Mapped paths and a filter": Case(MAPPED, {"fields": PATHS, "filter": {"status": "live"}}),
    "CloudEvents, structured": Case(STRUCTURED, CLOUD, headers={"content-type": "application/cloudevents+json"}),
    "CloudEvents, binary": Case(DATA, CLOUD, headers=HEADERS),
    "Debezium": Case(debezium.ENVELOPE, ROWS, debezium.KEY),
    "Debezium, flattened": Case(debezium.ROW, ROWS, debezium.KEY),
    "Debezium with schemas": Case(debezium.WRAPPED_ENVELOPE, ROWS, debezium.WRAPPED_KEY),
    "1,000 boards beside all": Case(OWN_JSON[:-1] + ',"c":<category>}', {"boards": ["all", "c:{c}"]}),
    "Blended re-ratings": Case(OWN_JSON, {"repeats": "blend"}, counts_as_plain=False),
    "Confidence ratings": Case(CONFIDENCE, {}, counts_as_plain=False),
}


def main() -> None:
    ratings = debezium.with_row_columns(made_up_ratings(EVENTS, EVENTS // 50))
    truth, runs = histograms_of(ratings), {name: [] for name in CASES}
    with rig() as servers:
        for number, case in enumerate(CASES.values()):
            servers.fill(f"shape-{number}", ratings, case.value, case.key, case.headers)
        for _ in range(RUNS):
            for number, (name, case) in enumerate(CASES.items()):
                settings = servers.settings(f"shape-{number}", input=case.source)
                runs[name].append(servers.ingest(settings, EVENTS, truth if case.counts_as_plain else None))
    plain = Run.median(runs["Plain ratings"])
    report("Input", "Events/s", "Of plain", "Worker µs an event", "Redis µs an event", "Longest Lua call")
    for name, results in runs.items():
        run = Run.median(results)
        costs = f"{run.cpu:.2f}", f"{run.redis_cpu:.2f}", f"{run.longest_call_ms:.0f} ms"
        report(name, f"{run.rate:,.0f}", f"{run.rate / plain.rate:.2f}", *costs)


if __name__ == "__main__":
    main()
