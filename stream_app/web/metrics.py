"""Every Prometheus metric. Tests hold docs/monitoring.md, the alerts and the Grafana dashboard to this list."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, get_args

from msgspec import Struct
from prometheus_client import PROCESS_COLLECTOR, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.core import Metric as Family

from stream_app.outcomes import Outcome, Reason
from stream_app.store.status import RankerState, RankerStatus, Status, WorkerStatus

NAMESPACE_LABEL = "pundit_namespace"  # Kubernetes service discovery takes plain `namespace`


class Process(Struct):
    redis_up: bool
    streams: int


@dataclass(frozen=True)
class Metric[T]:
    name: str
    meaning: str
    read: Callable[[T], float | Mapping[str, float]]  # with a label: by the label's value
    label: str | None = None

    @property
    def kind(self) -> Literal["counter", "gauge"]:
        return "counter" if self.name.endswith("_total") else "gauge"

    def family(self, namespace: str, source: T) -> Family:
        kind = CounterMetricFamily if self.kind == "counter" else GaugeMetricFamily
        family = kind(self.name, self.meaning, labels=[NAMESPACE_LABEL, *([self.label] if self.label else [])])
        value = self.read(source)
        if isinstance(value, Mapping):
            for label, each in value.items():
                family.add_metric([namespace, label], each)
        else:
            family.add_metric([namespace], value)
        return family


# Of this process.
PROCESS: list[Metric[Process]] = [
    Metric("pundit_redis_up", "1 if Redis answered this process", lambda p: p.redis_up),
    Metric("pundit_event_streams", "Open event streams", lambda p: p.streams),
]
WORKER: list[Metric[WorkerStatus]] = [
    Metric("pundit_worker_ready", "1 unless this worker reports a problem", lambda w: w.problem is None),
    Metric("pundit_worker_partitions", "Partitions assigned to this worker", lambda w: len(w.partitions)),
    Metric("pundit_worker_lag_records", "Records of those partitions that Redis does not hold yet", lambda w: w.lag),
    Metric("pundit_worker_records_per_second", "This worker's recent rate", lambda w: w.rate),
]

# Of the whole service, read from Redis: every process reports the same values.
SERVICE: list[Metric[Status]] = [
    Metric("pundit_records_total", "Records read, whether applied, ignored or rejected", lambda s: s.records),
    Metric(
        "pundit_record_outcomes_total",
        "Records read, by what became of them",
        lambda s: dict.fromkeys(get_args(Outcome), 0) | s.outcomes,
        label="outcome",
    ),
    Metric(
        "pundit_rejected_records_total",
        "Records sent to the dead-letter topic",
        # Zeros too, or `increase` would miss a reason's first record.
        lambda s: dict.fromkeys(get_args(Reason), 0) | s.rejected,
        label="reason",
    ),
    Metric("pundit_boards_skipped_total", "Times a record lacked a board template's field", lambda s: s.boards_skipped),
    Metric("pundit_lag_records", "Records that Redis does not hold yet, as live workers report", lambda s: s.lag),
    Metric("pundit_workers", "Workers with a recent heartbeat", lambda s: len(s.workers)),
    Metric("pundit_boards", "Boards", lambda s: s.boards),
    Metric("pundit_boards_refused", "Boards left out because the limit was reached", lambda s: s.boards_refused),
    Metric("pundit_alerts_total", "Alerts raised about unusual ratings", lambda s: s.alerts_raised),
    Metric("pundit_alerts_recent", "Alerts whose periods reach into the last day", lambda s: s.alerts),
    Metric("pundit_outbox_events", "Events that Kafka has not acknowledged yet", lambda s: s.outbox),
    Metric("pundit_ranker_up", "1 while a worker holds the ranker's lease", lambda s: s.ranker is not None),
]
RANKER: list[Metric[RankerStatus]] = [
    Metric("pundit_ranker_lease", "1, labelled with the lease's holder", lambda r: {r.worker: 1}, label="worker"),
    Metric(
        "pundit_ranker_state",
        "1 for the ranker's state, 0 for the others",
        lambda r: {state: state == r.state for state in get_args(RankerState)},
        label="state",
    ),
    Metric("pundit_ranker_heartbeat_timestamp_seconds", "When the ranker last reported, busy or idle", lambda r: r.at),
    Metric("pundit_ranker_refreshes_total", "Refreshes since this ranker took the lease", lambda r: r.refreshes),
    Metric("pundit_ranker_refresh_seconds", "How long the latest refresh took", lambda r: r.refresh_seconds),
]


@dataclass(frozen=True)
class Scrape:
    """One moment's metrics. What cannot be known is left out, never reported as zero."""

    namespace: str
    streams: int
    worker: WorkerStatus | None
    status: Status | None

    def collect(self) -> Iterator[Family]:
        yield from PROCESS_COLLECTOR.collect()
        yield from self._families(PROCESS, Process(self.status is not None, self.streams))
        yield from self._families(WORKER, self.worker)
        yield from self._families(SERVICE, self.status)
        yield from self._families(RANKER, self.status.ranker if self.status else None)

    def text(self) -> bytes:
        return generate_latest(self)

    def _families[T](self, metrics: list[Metric[T]], source: T | None) -> Iterable[Family]:
        return [] if source is None else [metric.family(self.namespace, source) for metric in metrics]
