"""A dry run: how a topic or a file would be understood."""

from collections import Counter
from pathlib import Path

import polars as pl
from msgspec import Struct

from stream_app import limits
from stream_app.ingest.decoding import explained
from stream_app.inputs.changes import UNTIMED, Change
from stream_app.inputs.decoder import Decoder
from stream_app.inputs.file_options import FileOptions
from stream_app.inputs.files.scan import SCHEMA, SHOWN, SPREAD, Scanner, column, doubts, is_action
from stream_app.inputs.times import as_datetime
from stream_app.kafka.retention import expiry_warnings
from stream_app.kafka.scanning import held_ranges, read_ranges
from stream_app.settings import Settings
from stream_app.store.sizing import estimate_bytes

EXAMPLES = 5


class Example(Struct):
    action: str
    item: str | None
    rater: str | None  # the kind of id that identifies the rating, never the id
    rating: str | None
    time: str | None
    boards: list[str]


class Problem(Struct):
    place: str
    reason: str
    message: str


class Report(Struct):
    source: str
    read: int
    total: int
    fields: dict[str, str]
    actions: dict[str, int]
    ratings: dict[str, int]
    boards: dict[str, int]  # the fullest
    rejected: dict[str, int]
    examples: list[Example]
    rejects: list[Problem]
    warnings: list[str]
    redis_bytes: int


class Findings(Struct):
    """What was read, from either source."""

    source: str
    read: int
    total: int
    fields: dict[str, str | None]
    events: pl.DataFrame  # as `scan` gives them
    rejected: Counter[str]
    rejects: list[Problem]


def check_file(path: Path, settings: Settings, options: FileOptions) -> Report:
    found = Scanner(settings, options, tolerant=True).scan(path)
    rows = found.events.height + found.bad.total() + found.ignored
    problems = [Problem(place, error.reason, str(error)) for place, error in found.examples]
    findings = Findings(found.name, rows, rows, found.columns, found.events, found.bad, problems)
    return _report(findings, options.applied_to(settings))


def check_topic(settings: Settings, size: int) -> Report:
    topic = settings.kafka.ratings_topic
    ranges = held_ranges(settings, topic)
    total = sum(high - low for low, high in ranges.values())
    decoder = Decoder(settings, topic)
    changes: list[Change] = []
    problems: list[Problem] = []
    fields: dict[str, str | None] = {}
    read = 0
    for partition, record in read_ranges(settings.kafka, topic, _newest(ranges, size)):
        read += 1
        decoder.mapper.layout = decoder.mapper.layouts["",]  # not our own keys, so the mapper sees the record
        decoded = decoder.decode([record], partition)
        changes += decoded.changes
        place = f"partition {partition}, offset {record.offset}"
        problems += [Problem(place, reject.reason, reject.message) for reject in map(explained, decoded.rejects)]
        fields |= {field: key for field, key in decoder.mapper.layout.fields.items() if key}
    schema = {name: SCHEMA[name] for name in ("action", "item", "user", "id", "ts", "level", "boards")}
    events = pl.DataFrame(map(_row, changes), schema, orient="row")
    different = list({problem.message: problem for problem in problems}.values())[:SHOWN]
    rejected = Counter(problem.reason for problem in problems)
    report = _report(Findings(f"the topic {topic}", read, total, fields, events, rejected, different), settings)
    report.warnings += expiry_warnings(settings).values()
    return report


def _row(change: Change) -> tuple[object, ...]:
    level = change.score if isinstance(change.score, int) else SPREAD
    who = (change.item or None, change.user, change.row.decode(errors="replace") if change.row else change.id)
    ts = None if change.ts == UNTIMED else change.ts
    return change.action, *who, ts, level if change.action == "rate" else None, "\0".join(change.boards)


def _newest(ranges: dict[int, tuple[int, int]], size: int) -> dict[int, tuple[int, int]]:
    """The last offsets of each partition that has any, about `size` in all."""
    filled = {partition: (low, high) for partition, (low, high) in ranges.items() if high > low}
    share = -(-size // max(len(filled), 1))
    return {partition: (max(low, high - share), high) for partition, (low, high) in filled.items()}


def _report(found: Findings, settings: Settings) -> Report:
    events = found.events.with_columns(column(found.events, name) for name in ("action", "user", "id", "ts", "boards"))
    events = events.with_columns(pl.col("action").fill_null("rate"))
    ratings, placed = events.filter(is_action(events, "rate")), events.filter(is_action(events, "rate", "announce"))
    names = {level: f"{value:g}" for level, value in enumerate(settings.scale.values)} | {SPREAD: "confidence"}
    boards: Counter[str] = Counter(dict.fromkeys(settings.input.fixed_boards, placed.height))
    for filled, count in placed["boards"].value_counts().rows():
        boards.update(dict.fromkeys(_split(filled), count))
    return Report(
        source=found.source,
        read=found.read,
        total=found.total,
        fields={field: key for field, key in found.fields.items() if key and key[0] != "\0"},
        actions=dict(events["action"].value_counts().sort("action").rows()),
        ratings={names[level]: count for level, count in ratings["level"].value_counts().sort("level").rows()},
        boards=dict(sorted(boards.items(), key=lambda pair: (-pair[1], pair[0]))[:SHOWN]),
        rejected=dict(found.rejected),
        examples=[
            Example(
                row["action"],
                row["item"],
                "row" if settings.input.format == "debezium" else next((by for by in ("user", "id") if row[by]), None),
                names.get(row["level"]),
                None if row["ts"] is None else as_datetime(row["ts"]).isoformat(),
                [*settings.input.fixed_boards, *_split(row["boards"])] * (row["action"] in ("rate", "announce")),
            )
            for row in events.head(EXAMPLES).rows(named=True)
        ],
        rejects=found.rejects,
        warnings=[*doubts(events, settings), *_warnings(ratings, len(boards), settings)],
        redis_bytes=_redis_bytes(ratings, placed, found.total / max(found.read, 1), boards.total(), settings),
    )


def _split(boards: str | None) -> list[str]:
    return [board for board in (boards or "").split("\0") if board]


def _warnings(ratings: pl.DataFrame, boards: int, settings: Settings) -> list[str]:
    warnings = []
    if anonymous := ratings.filter(pl.col("user").is_null() & pl.col("id").is_null()).height:
        warnings.append(f"{anonymous:,} ratings name no user or id, so each counts and none can be edited or erased.")
    if settings.input.templates and (
        unplaced := sum(n for b, n in ratings["boards"].value_counts().rows() if not _split(b))
    ):
        warnings.append(f"{unplaced:,} ratings have the fields of no template in input.boards.")
    if boards > limits.BOARDS:
        warnings.append(f"These make {boards:,} boards, but the service holds at most {limits.BOARDS:,}.")
    return warnings


def _redis_bytes(ratings: pl.DataFrame, placed: pl.DataFrame, factor: float, placings: int, settings: Settings) -> int:
    """Takes every rating to be new. Items seen only once in a sample tell how many more there are."""
    seen = placed["item"].unique_counts()
    once, twice = int((seen == 1).sum()), int((seen == 2).sum())
    items = min(len(seen) + once * (once - 1) / (2 * (twice + 1)), len(seen) * factor)
    id_bytes = placed["item"].str.len_bytes().cast(pl.Int64).sum() / max(placed.height, 1)
    histograms = items * placings / max(placed.height, 1)
    total, rows = round(ratings.height * factor), settings.input.format == "debezium"
    return estimate_bytes(ratings=total, items=round(histograms), id_bytes=float(id_bytes), rows=rows)
