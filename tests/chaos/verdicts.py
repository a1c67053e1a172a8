"""What must hold of a service once the faults are over and its workers have stopped."""

import json

from tests.harness.oracle import recount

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
    expected, hidden = recount(workload.events, blend=workload.input.get("repeats") == "blend")
    file = service.folder / f"{workload.name}.jsonl"
    file.write_text("".join(json.dumps(event) + "\n" for event in workload.events))
    service.configure(input={"format": "json"})  # the file holds plain events, whatever the topic held
    for board, histograms in sorted(expected.items()):
        yield f"{board}: {len(histograms):,} histograms equal the recount", service.counts(board) == histograms

        ranked = service.json("rank", file, "--board", board, "-n", 500)
        snapshot = service.snapshot(board)
        same = all(ranked[key] == snapshot[key] for key in ("items", "ranked", "ratings", "top"))
        yield f"{board}: the board of {snapshot['ranked']:,} equals pundit rank", same and snapshot["ranked"] > 0

        top = [row["item"] for row in ranked["top"][:10]]
        short = {
            item for item, counts in histograms.items() if round(round(sum(counts), 3)) < REQUIRED_RATINGS
        } - hidden
        claim = f"{board}: a consumer ends with the true list and {len(short):,} short items"
        yield claim, service.followed(board) == (top, short)
