"""Ingest rate and the longest Lua call for each format and feature, against plain ratings in the same run."""

import argparse
import json
from typing import NamedTuple

from benchmarks import debezium_shapes as debezium
from benchmarks.ratings import OWN_JSON, made_up_ratings
from benchmarks.rig import WorkerRun, rig
from benchmarks.timing import report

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
    whole_ratings: bool = True
    goal: str = "0.6"


CASES = {
    "plain": Case(OWN_JSON, {}, goal=""),
    "usual-names": Case('{"asin":"<item>","overall":<rating>,"reviewerID":"<user>","timestamp":<ts>}', {}),
    "paths-and-filter": Case(MAPPED, {"fields": PATHS, "filter": {"status": "live"}}),
    "cloudevents": Case(STRUCTURED, CLOUD, headers={"content-type": "application/cloudevents+json"}),
    "cloudevents-binary": Case(DATA, CLOUD, headers=HEADERS),
    "debezium": Case(debezium.ENVELOPE, ROWS, debezium.KEY),
    "debezium-flattened": Case(debezium.ROW, ROWS, debezium.KEY),
    "debezium-schemas": Case(debezium.WRAPPED_ENVELOPE, ROWS, debezium.WRAPPED_KEY),
    "review-ids": Case(OWN_JSON[:-1] + ',"review_id":"r<row>"}', {}),  # an edit names the review that it edits
    "confidence": Case(CONFIDENCE, {}, whole_ratings=False),
    "blend": Case(OWN_JSON, {"repeats": "blend"}, whole_ratings=False, goal=""),
    "1000-boards": Case(OWN_JSON[:-1] + ',"c":<category>}', {"boards": ["all", "c:{c}"]}, goal=""),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES), help="`plain` always runs")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    cases = {name: CASES[name] for name in ("plain", *options.cases)}
    ratings = debezium.with_row_columns(made_up_ratings(options.events, options.events // 50))
    runs = {name: [] for name in cases}
    with rig() as servers:
        topics = {}  # by the shape of the value, as some cases differ in their settings alone
        for name, case in cases.items():
            if case.value not in topics:
                topics[case.value] = servers.fill(name, ratings, case.value, case.key, case.headers)
        for _ in range(options.runs):
            for name, case in cases.items():
                topic = topics[case.value]
                runs[name].append(servers.ingest(servers.new_run(topic, input=case.source), topic, case.whole_ratings))
    plain = WorkerRun.median(runs["plain"])
    print("The goal for the longest Lua call is 25 ms.\n")
    report("Input", "Events/s", "Of plain", "Goal", "Worker µs an event", "Redis µs an event", "Longest Lua call")
    for name, case in cases.items():
        run = WorkerRun.median(runs[name])
        costs = f"{run.engine_cpu:.2f}", f"{run.redis_cpu:.2f}", f"{run.longest_call_ms:.0f} ms"
        report(name, f"{run.rate:,.0f}", f"{run.rate / plain.rate:.2f}", case.goal, *costs)


if __name__ == "__main__":
    main()
