"""Ingest rate and the longest Lua call for each format and feature, against plain ratings in the same run."""

from benchmarks.rig import OWN_JSON, Run, histograms_of, made_up_ratings, rig
from benchmarks.timing import report

EVENTS, RUNS = 1_000_000, 3
MAPPED = '{"review":{"sku":"<item>","stars":<rating>,"at":<ts>},"author":{"id":"<user>"},"status":"live"}'
PATHS = {"item": "review.sku", "rating": "review.stars", "ts": "review.at", "user": "author.id"}
CLOUD_EVENT = '{"specversion":"1.0","type":"rated","source":"/shop","id":"<ts>","data":' + OWN_JSON + "}"
ROW = '{"id":"<item><user>","item":"<item>","rating":<rating>,"user":"<user>"}'
DEBEZIUM = '{"before":null,"after":' + ROW + ',"op":"u","source":{"ts_ms":<ts>},"ts_ms":<ts>}'

# name: the record's shape, the [input] table, and whether the histograms are those of plain ratings
CASES = {
    "Plain ratings": (OWN_JSON, {}, True),
    "Usual names": ('{"asin":"<item>","overall":<rating>,"reviewerID":"<user>","timestamp":<ts>}', {}, True),
    "Mapped paths and a filter": (MAPPED, {"fields": PATHS, "filter": {"status": "live"}}, True),
    "CloudEvents": (CLOUD_EVENT, {"format": "cloudevents"}, True),
    "Debezium": (DEBEZIUM, {"format": "debezium"}, True),
    "1,000 boards beside all": (OWN_JSON[:-1] + ',"c":<category>}', {"boards": ["all", "c:{c}"]}, True),
    "Blended re-ratings": (OWN_JSON, {"repeats": "blend"}, False),
    "Confidence ratings": (OWN_JSON.replace('"rating":<rating>', '"confidence":[0,0,1,<rating>,2]'), {}, False),
}


def main() -> None:
    ratings = made_up_ratings(EVENTS, EVENTS // 50)
    truth, runs = histograms_of(ratings), {name: [] for name in CASES}
    with rig() as servers:
        for number, (shape, source, _) in enumerate(CASES.values()):
            key = '{"id":"<item><user>"}' if source.get("format") == "debezium" else "<item>"
            servers.fill(f"shape-{number}", ratings, shape, key)
        for _ in range(RUNS):
            for number, (name, (_, source, plain)) in enumerate(CASES.items()):
                settings = servers.settings(f"shape-{number}", input=source)
                runs[name].append(servers.ingest(settings, EVENTS, truth if plain else None))
    plain = Run.median(runs["Plain ratings"])
    report("Input", "Events/s", "Of plain", "Worker µs an event", "Redis µs an event", "Longest Lua call")
    for name, results in runs.items():
        run = Run.median(results)
        costs = f"{run.cpu:.2f}", f"{run.redis_cpu:.2f}", f"{run.longest_call_ms:.0f} ms"
        report(name, f"{run.rate:,.0f}", f"{run.rate / plain.rate:.2f}", *costs)


if __name__ == "__main__":
    main()
