"""`make chaos`: three services on Apache Kafka and Redis, under faults, checked against an independent recount."""

import argparse
import gc
import random
import signal
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from deploy.kafka.launcher import ApacheKafka
from tests.chaos.faults import Faults
from tests.chaos.internals import counted_once, switch_off_the_fences
from tests.chaos.traffic import Traffic
from tests.chaos.verdicts import verdicts
from tests.chaos.workloads import WINDOW_DAYS, workloads
from tests.harness.proxy import Proxy
from tests.harness.replication import redis_in
from tests.harness.service import Service
from tests.harness.shop import CATALOG

MOST_SECONDS = 900
RESUME_SECONDS = 15
SECONDS_A_ROUND = 90  # about what the faults take, so that events flow throughout


def service_for(workload, folder, brokers, redis_url):
    kafka = {"commands_topic": f"{workload.name}-commands"} if workload.has_commands_topic else {}
    tables = {"input": workload.input, "kafka": kafka, "redis": {"shards": 2}, "http": {"enabled": False}}
    if workload.products:
        tables["catalog"] = CATALOG | {"topic": f"{workload.name}-products"}
        tables["ranking"] = {"min_ratings": 5}  # as its ratings weigh little and are spread over many boards
        tables["boards"] = {"recent": {"window": f"{WINDOW_DAYS}d", "requests": True}, "shelf:*": {"requests": True}}
    return Service(folder, brokers, redis_url, **tables)


def unkeyed_topics(services):
    topics = []
    for service, workload in services.items():
        kafka = service.settings.kafka
        topics += [topic for topic in kafka.input_topics if topic != kafka.ratings_topic or not workload.is_keyed]
    return topics


def start_workers(services):
    for service, workload in services.items():
        for _ in range(workload.workers):
            service.launch()
    for service in services:
        service.wait_until(lambda service=service: len(service.reader.status().workers) == len(service.workers))
        service.settle()


def is_exact(service):
    (exact,) = service.wait_until(lambda: [counted_once(service.reader.redis)])  # in a list, as False is an answer
    return exact


def final_verdicts(service, workload):
    return [(f"{workload.name}: {claim}", holds) for claim, holds in verdicts(service, workload)]


def run(options, folder, stack):
    """Each claim, and whether it holds."""

    def start_redis():
        return stack.enter_context(redis_in(folder))

    if options.without_fences:
        switch_off_the_fences(folder)
    kafka = stack.enter_context(ApacheKafka(folder))
    redis = start_redis()
    proxy = stack.enter_context(Proxy(redis.port))
    services = {}
    for workload in workloads(options.seed, options.events):
        service = stack.enter_context(service_for(workload, folder, kafka.brokers, proxy.url))
        service.show_logs = options.logs
        service.poll_seconds = 0.2  # or watching a recovery would take the CPU that it needs
        services[service] = workload
    gc.freeze()  # a collection that walked a million records would stall the proxy
    start_workers(services)

    seconds = SECONDS_A_ROUND * options.rounds
    traffics = [Traffic(service, workload.records, seconds) for service, workload in services.items()]
    for traffic in traffics:
        traffic.start()
    chance = random.Random(options.seed)
    faults = Faults(list(services), unkeyed_topics(services), kafka, redis, proxy, start_redis, chance)
    exact = []
    for fault in faults.schedule(options.rounds):
        time.sleep(chance.uniform(0.5, 3))
        exact += map(is_exact, services)
        print(f"{time.strftime('%X')} {fault.__name__.replace('_', ' ')}", flush=True)
        fault()
    for traffic in traffics:
        traffic.finish()

    yield "Kafka took every record", not any(traffic.failures for traffic in traffics)
    yield "between faults, Redis had counted each record before its offsets once", all(exact)
    for kind, times in faults.recoveries.items():
        yield f"ingest and ranking resumed within {max(times):.1f} s of each {kind}", max(times) <= RESUME_SECONDS
    for service, workload in services.items():
        service.settle(300)
        yield f"{workload.name}: no worker ended by itself", len(service.running) == workload.workers
    for service in services:  # the recounts keep this process too busy to run the proxy well
        service.stop()
        service.configure(redis={"url": faults.redis.url})
    with ThreadPoolExecutor() as pool:
        for claims in pool.map(final_verdicts, services, services.values()):
            yield from claims


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000, help="for all services together")
    parser.add_argument("--rounds", type=int, default=2, help="how often each fault strikes")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--logs", action="store_true", help="print the workers' logs at the end")
    parser.add_argument("--without-fences", action="store_true", help="in a scratch copy; the run must then fail")
    options = parser.parse_args()
    results = []
    signal.signal(signal.SIGALRM, lambda *_: sys.exit(f"Not done within {MOST_SECONDS} s."))
    signal.alarm(MOST_SECONDS)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        for claim, holds in run(options, Path(scratch), stack):
            print("ok    " if holds else "FAILED", claim, flush=True)
            results.append(holds)
    print(f"chaos: {results.count(True)} passed, {results.count(False)} failed")
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
