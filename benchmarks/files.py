"""`pundit rank` and `pundit.rank` against pandas, and `pundit send` against a producer loop.

For a command, each side is a whole process.
"""

import compileall
import io
import json
import os
import subprocess
import sys
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import pundit
from benchmarks.timing import duration, race, report
from deploy.kafka.launcher import FULL_SPEED, ApacheKafka
from stream_app.kafka.reading import offset_ranges, open_consumer
from stream_app.kafka.topics import ensure_topics
from stream_app.settings import Kafka

PANDAS = """
import sys, pandas
ratings = pandas.read_csv(sys.argv[1])
newest = ratings.sort_values("ts", kind="stable").drop_duplicates(["user", "item"], keep="last")
counts = newest.groupby(["item", "rating"]).size().unstack(fill_value=0)
if sys.argv[2:]:
    counts.to_csv(sys.argv[2])
"""

LOOP = """
import csv, json, sys
from confluent_kafka import Producer
producer = Producer({"bootstrap.servers": sys.argv[2], "enable.idempotence": True, "compression.type": "lz4"})
with open(sys.argv[1], newline="") as file:
    for row in csv.DictReader(file):
        event = {"item": row["item"], "user": row["user"], "rating": int(row["rating"]), "ts": int(row["ts"])}
        while True:
            try:
                producer.produce("loop", json.dumps(event), row["item"])
                break
            except BufferError:
                producer.poll(0.1)
        producer.poll(0)
assert producer.flush() == 0
"""


def random_ratings(rows: int, text_ids: bool) -> pl.DataFrame:
    """Ratings out of time order, a hundred an item, one in twenty an edit."""
    rng = np.random.default_rng(rows)
    users, items = rng.integers(0, rows // 10, rows), rng.integers(0, rows // 100, rows)
    edits, edited = rng.integers(0, rows, (2, rows // 20))
    users[edits], items[edits] = users[edited], items[edited]
    times = rng.integers(1_600_000_000, 1_700_000_000, rows)
    frame = pl.DataFrame({"user": users, "item": items, "rating": rng.integers(1, 6, rows), "ts": times})
    if text_ids:
        frame = frame.with_columns(user=pl.format("u{}", "user"), item=pl.format("B{}", "item"))
    return frame


def write_ratings(path: Path, rows: int, text_ids: bool = False) -> Path:
    random_ratings(rows, text_ids).write_csv(path)
    return path


def run(*arguments: object, **variables: str) -> tuple[bytes, int]:
    """A Python process's output and its peak memory in MiB."""
    with tempfile.TemporaryDirectory() as empty:  # so that no pundit.toml applies
        command = [sys.executable, *map(str, arguments)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=empty, env=os.environ | variables) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return output, usage.ru_maxrss // 1024


def time_rank(folder: Path, rows: int, text_ids: bool = False) -> tuple[float, int]:
    path = write_ratings(folder / "ratings.csv", rows, text_ids)
    ours = partial(run, "-m", "stream_app", "rank", path, "--json")
    output, memory = ours("-n", 500)
    board = json.loads(output)
    run("-c", PANDAS, path, folder / "counts.csv")
    counts = {str(item): row for item, *row in pl.read_csv(folder / "counts.csv").rows()}
    assert (board["items"], board["ratings"]) == (len(counts), sum(map(sum, counts.values())))
    assert board["top"]
    assert all(row["counts"] == counts[row["item"]] for row in board["top"])

    seconds, peer = race(ours, partial(run, "-c", PANDAS, path), runs=3)
    work = f"`pundit rank`, {rows:,} rows, {'text' if text_ids else 'numeric'} ids"
    report(work, duration(seconds), f"pandas {duration(peer)}", f"{peer / seconds:.1f}x")
    return seconds, memory


def counts_by_pandas(ratings: pd.DataFrame) -> pd.DataFrame:
    """The same as PANDAS. It stops at the histograms, so it checks and ranks nothing."""
    newest = ratings.sort_values("ts", kind="stable").drop_duplicates(["user", "item"], keep="last")
    return newest.groupby(["item", "rating"]).size().unstack(fill_value=0)


def time_frames(rows: int, text_ids: bool = False) -> None:
    """`pundit.rank` on frames that are in memory already."""
    in_polars = random_ratings(rows, text_ids)
    in_pandas = pd.read_csv(io.BytesIO(in_polars.write_csv().encode()))
    counts = counts_by_pandas(in_pandas)
    for frame in in_polars, in_pandas:
        board = pundit.rank(frame, min_ratings=1)
        assert len(board) == len(counts)
        assert board["counts"].to_list() == counts.loc[board["item"].to_list()].to_numpy().tolist()

    ours = [partial(pundit.rank, frame, min_ratings=1) for frame in (in_polars, in_pandas)]
    *times, peer = race(*ours, partial(counts_by_pandas, in_pandas), runs=3)
    for kind, seconds in zip(("Polars", "pandas"), times, strict=True):
        work = f"`pundit.rank`, a {kind} frame of {rows:,} rows, {'text' if text_ids else 'numeric'} ids"
        report(work, duration(seconds), f"pandas {duration(peer)}", f"{peer / seconds:.1f}x")


def time_send(folder: Path, brokers: str, rows: int) -> float:
    path = write_ratings(folder / "ratings.csv", rows)
    ours = partial(run, "-m", "stream_app", "send", path, PUNDIT_KAFKA__BROKERS=brokers)
    seconds, peer = race(ours, partial(run, "-c", LOOP, path, brokers), runs=3)
    with closing(open_consumer(Kafka(brokers), "bench")) as consumer:
        sent = [sum(end for _, end in offset_ranges(consumer, topic).values()) for topic in ("ratings", "loop")]
    assert sent[0] == sent[1] >= 3 * rows
    report(
        f"`pundit send`, {rows:,} rows", duration(seconds), f"producer loop {duration(peer)}", f"{peer / seconds:.1f}x"
    )
    return seconds


def main() -> None:
    for package in ("core", "stream_app"):  # as pip does for a wheel, and has done for the peers
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        time_rank(folder, 10_000)
        time_rank(folder, 1_000_000, text_ids=True)
        (small, small_memory), (large, large_memory) = time_rank(folder, 1_000_000), time_rank(folder, 10_000_000)
        growth = f"{large / small:.1f}x the time", f"{large_memory / small_memory:.1f}x the memory ({large_memory} MiB)"
        report("`pundit rank`, ten times the rows", *growth)
        time_frames(10_000)
        time_frames(10_000_000)
        time_frames(1_000_000, text_ids=True)
        with ApacheKafka(folder, java_options=[FULL_SPEED]) as broker:
            ensure_topics(Kafka(broker.brokers), ["ratings", "loop"])
            _, small, large = (time_send(folder, broker.brokers, rows) for rows in (10_000, 100_000, 1_000_000))
            report("`pundit send`, ten times the rows", f"{large / small:.1f}x the time")


if __name__ == "__main__":
    main()
