import re
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from stream_app.store.status import WorkerStatus
from stream_app.web import metrics

DOCS = Path(__file__).parents[2] / "docs" / "monitoring.md"


def scrape(site):
    """Values by name, or by name and the label besides the namespace."""
    samples = [sample for family in text_string_to_metric_families(site.get("/metrics")) for sample in family.samples]
    return {" ".join([s.name, *(v for k, v in s.labels.items() if k != "pundit_namespace")]): s.value for s in samples}


def test_a_quiet_board_a_dead_ranker_and_a_dead_redis_all_look_different(site):
    site.publish(["a"])
    site.serve(lambda: WorkerStatus("w1", 0, ["ratings:0", "ratings:1"], 7, 0, None))
    quiet = scrape(site)
    expected = {
        "pundit_ranker_up": 1,
        "pundit_ranker_lease w1": 1,
        "pundit_ranker_state live": 1,
        "pundit_ranker_state loading": 0,
        "pundit_ranker_refresh_seconds": 0.25,
        "pundit_outbox_events": 1,
        "pundit_rejected_records_total bad_id": 0,
        "pundit_worker_lag_records": 7,
        "pundit_worker_partitions": 2,
    }
    assert {name: quiet[name] for name in expected} == expected

    site.lease(0)
    site.until(lambda: scrape(site)["pundit_ranker_up"] == 0)
    assert "pundit_ranker_lease w1" not in scrape(site)

    site.server.child.kill()
    site.until(lambda: scrape(site)["pundit_redis_up"] == 0)
    assert "pundit_records_total" not in scrape(site)  # a zero would read as a counter's reset
    assert scrape(site)["pundit_worker_lag_records"] == 7


def test_series_do_not_grow_with_boards_or_items(site):
    site.serve()
    before = scrape(site)
    for board in range(20):
        site.publish([f"item{board}"], str(board))
    site.until(lambda: scrape(site)["pundit_boards"] == 20)
    assert scrape(site).keys() == before.keys()


def test_the_docs_list_every_metric():
    listed = re.findall(r"^\| `(pundit_\w+)(?:\{(\w+)\})?` \| (\w+) \| (.*) \|$", DOCS.read_text(), re.MULTILINE)
    defined = [*metrics.PROCESS, *metrics.WORKER, *metrics.SERVICE, *metrics.RANKER]
    assert listed == [(metric.name, metric.label or "", metric.kind, metric.meaning) for metric in defined]
