"""One worker on Apache Kafka, with the ranker on, against Bytewax, Quix Streams and plain Faust."""

import argparse

from benchmarks.rig import Run, histograms_of, made_up_ratings, rig
from benchmarks.timing import report

PLAIN_FAUST_EVENTS = 200_000  # it would need minutes for them all


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=5_000_000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    usual, long_tail = (made_up_ratings(options.events, options.events // share) for share in (50, 5))
    truths = {"usual": histograms_of(usual), "tail": histograms_of(long_tail)}
    contenders = {
        "Pundit Stream": ("usual", options.events, truths["usual"], None),
        "Bytewax": ("usual", options.events, truths["usual"], "on_bytewax"),
        "Quix Streams": ("usual", options.events, truths["usual"], "on_quix"),
        "Faust with take()": ("usual", PLAIN_FAUST_EVENTS, None, "on_plain_faust"),
        "Pundit Stream, long tail": ("tail", options.events, truths["tail"], None),
    }
    runs = {name: [] for name in contenders}
    with rig() as servers:
        servers.fill("usual", usual)
        servers.fill("tail", long_tail)
        for _ in range(options.runs):
            for name, (topic, *arguments) in contenders.items():
                runs[name].append(servers.ingest(servers.settings(topic), *arguments))
    ours = Run.median(runs["Pundit Stream"])
    report("Engine", "Events/s", "Range", "Ours is", "Process µs an event", "Redis µs an event", "Outbox empty after")
    for name, results in runs.items():
        run, rates = Run.median(results), [result.rate for result in results]
        speed = f"{run.rate:,.0f}", f"{min(rates):,.0f} to {max(rates):,.0f}", f"{ours.rate / run.rate:.2f}x"
        report(
            name, *speed, f"{run.cpu:.2f}", f"{run.redis_cpu:.2f}", f"{run.drain_seconds:.1f} s" * ("Pundit" in name)
        )


if __name__ == "__main__":
    main()
