"""What must hold of a service once the faults are over and its workers have stopped."""

import json
import time

from tests.chaos.workloads import WINDOW_DAYS
from tests.harness.oracle import recount
from tests.harness.shop import aged_counts, standing_products, through_catalog

REQUIRED_RATINGS = 41  # under the default settings


def verdicts(service, workload):
    """Each claim, and whether it holds."""
    sent = len(workload.records)
    yield f"Kafka holds the {sent:,} records", sum(service.ends().values()) == sent
    dead = {letter.value() for letter in service.dead_letters()}
    yield f"the dead letters are the {len(workload.bad):,} bad records", dead == workload.bad
    yield "no id stands for two events, and no version goes back", service.ids_and_versions_are_sound()
    audit = service.pundit("audit")
    complaint = f"\n{audit.stdout}{audit.stderr}" if audit.returncode else ""
    yield f"pundit audit finds no difference{complaint}", audit.returncode == 0
    yield from _board_verdicts(service, workload)


def _board_verdicts(service, workload):
    stored, hidden = recount(workload.events, blend=workload.input.get("repeats") == "blend")
    for board, histograms in sorted(stored.items()):
        yield f"{board}: {len(histograms):,} histograms equal the recount", service.counts(board) == histograms

    files = [_as_file(service.folder / f"{workload.name}.jsonl", workload.events)]
    boards = stored
    if workload.products:
        products = standing_products(workload.products).values()
        files += "--catalog", _as_file(service.folder / "products.jsonl", products)
        boards = _views(workload, stored)
    service.configure(input={"format": "json"})  # the file holds plain events, whatever the topic held
    for board, histograms in sorted(boards.items()):
        shown = {item: counts for item, counts in histograms.items() if item not in hidden}
        yield (
            f"{board}: its {len(shown):,} items are as the recount has them",
            service.reader.histograms(board) == shown,
        )

        ranked = json.loads(service.pundit("rank", *files, "--board", board, "-n", 500, "--json", check=True).stdout)
        snapshot = service.snapshot(board)
        same = all(ranked[key] == snapshot[key] for key in ("items", "ranked", "ratings", "top"))
        yield f"{board}: the board of {snapshot['ranked']:,} equals pundit rank", same and snapshot["ranked"] > 0

        top = [row["item"] for row in ranked["top"][:10]]
        short = {item for item, counts in shown.items() if round(round(sum(counts), 3)) < REQUIRED_RATINGS}
        claim = f"{board}: a consumer ends with the true list and {len(short):,} short items"
        yield claim, service.followed(board) == (top, short)


def _views(workload, stored):
    products = workload.products
    recent = aged_counts(workload.events, time.time() * 1000, window_s=WINDOW_DAYS * 86_400, blend=True)
    boards = {board: through_catalog(own, products, only_rated=board != "all") for board, own in stored.items()}
    boards |= {f"shelf:{shelf}": through_catalog(stored["all"], products, shelf=shelf) for shelf in "wxyz"}
    return boards | {"recent": through_catalog(recent, products)}


def _as_file(path, objects):
    path.write_text("".join(json.dumps(each) + "\n" for each in objects))
    return path
