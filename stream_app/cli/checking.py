"""A dry run: how a topic or a file would be understood."""

import time
from collections import Counter
from typing import Any, get_args

import polars as pl
from msgspec import Struct

from stream_app import limits
from stream_app.changes import SCHEMA, WHOLE, column, tally
from stream_app.cli.checking_catalog import CatalogReport, catalog_report, check_catalog_topic
from stream_app.cli.file_options import FileOptions
from stream_app.cli.sampling import Reject, batches, newest
from stream_app.inputs.decoder import Decoder
from stream_app.inputs.files.bad_rows import SHOWN
from stream_app.inputs.files.catalog import CatalogFile
from stream_app.inputs.files.catalog_doubts import rated_items
from stream_app.inputs.files.doubts import doubts, lookalikes
from stream_app.inputs.files.scan import Scan, Scanner
from stream_app.inputs.files.sources import Origin
from stream_app.inputs.problems import Problem
from stream_app.inputs.times import as_datetime
from stream_app.kafka.retention import expiry_warnings
from stream_app.kafka.scanning import held_ranges, read_ranges
from stream_app.outcomes import Outcome, Reason, advice
from stream_app.output import note, progress
from stream_app.settings import Settings
from stream_app.store.sizing import estimate_bytes

EXAMPLES = 5
RATERS = ("row", "user", "review_id", "id")  # the first that a change has identifies its rating


class Example(Struct):
    action: str
    item: str | None
    rater: str | None  # the kind of id that identifies the rating, never the id
    rating: str | None
    time: str | None
    boards: list[str]


class Report(Struct):
    source: str
    read: int
    total: int
    fields: dict[str, str]
    outcomes: dict[str, int]  # these add up to `read`
    actions: dict[str, int]
    ratings: dict[str, int]
    weights: dict[str, int]  # how many ratings have each of the commonest; empty without input.weight
    boards: dict[str, int]  # the fullest
    rejected: dict[str, int]
    examples: list[Example]
    rejects: list[Reject]
    warnings: list[str]
    redis_bytes: int
    catalog: CatalogReport | None = None


def check_file(files: Origin, settings: Settings, options: FileOptions, catalog: CatalogFile | None = None) -> Report:
    settings = options.applied_to(settings)
    found = Scanner(settings, options.reading(), tolerant=True).scan(files, progress)
    for layout in found.layouts:
        note(layout)
    found.doubts += lookalikes(found.changes["item"], "item")
    report = _report(found, found.tallies["records"], settings)
    if catalog:
        report.catalog = catalog_report(catalog, rated_items(found.changes))
    elif settings.input.catalog_templates or settings.catalog.topic:
        report.warnings.append("The settings need a catalogue. To check that too, give --catalog FILE.")
    return report


def check_topic(settings: Settings, size: int) -> Report:
    topic = settings.kafka.ratings_topic
    ranges = held_ranges(settings, topic)
    decoder = Decoder(settings, topic)
    found = Scan(f"the topic {topic}", time.time_ns() // 1000)
    if settings.input.fields.item_parts:
        found.columns["item"] = str(settings.input.fields.item)
    parts = [pl.DataFrame(schema=SCHEMA)]
    places: dict[Problem, str] = {}
    for partition, records in batches(read_ranges(settings.kafka, topic, newest(ranges, size), note)):
        changes = decoder.decode(records, partition, found.now)
        found.tallies += tally(changes)
        found.columns |= decoder.events(records).found
        for row in changes.filter(outcome="rejected").rows(named=True):
            places[Problem(row["reason"], row["message"])] = f"partition {partition}, offset {row['offset']}"
        parts.append(changes.drop_nulls("action"))
    found.changes = pl.concat(parts, how="diagonal")
    found.bad_rows = [(place, problem) for problem, place in places.items()][:SHOWN]
    found.doubts += doubts(found.changes, settings.input)
    found.doubts += expiry_warnings(settings).values()
    report = _report(found, sum(high - low for low, high in ranges.values()), settings)
    if settings.catalog.topic:
        report.catalog = check_catalog_topic(settings, size, rated_items(found.changes))
    elif templates := settings.input.catalog_templates:
        report.warnings.append(f"The board {templates[0]} needs a catalogue. Set catalog.topic.")
    return report


def _report(found: Scan, total: int, settings: Settings) -> Report:
    changes = found.changes.with_columns(column(found.changes, name) for name in (*RATERS, "ts", "boards", "weight"))
    ratings = changes.filter(action="rate")
    placed = changes.filter(pl.col("action").is_in(["rate", "announce"]))
    boards: Counter[str] = Counter(dict.fromkeys(settings.input.fixed_boards, placed.height))
    for filled, count in placed["boards"].value_counts().rows():
        boards.update(dict.fromkeys(set(_split(filled)) - set(settings.input.fixed_boards), count))
    tallies = found.tallies
    levels = ratings["level"].value_counts().sort("level").rows()
    weights = ratings["weight"].drop_nulls().value_counts().sort("count", "weight", descending=True).head(SHOWN).rows()
    weight_field = {"weight": settings.input.weight.field or ""} if weights else {}
    return Report(
        source=found.name,
        read=tallies["records"],
        total=total,
        fields=found.columns | weight_field,
        outcomes={outcome: tallies[outcome] for outcome in get_args(Outcome) if tallies[outcome]},
        actions=dict(changes["action"].value_counts().sort("action").rows()),
        ratings={_rating(level, settings): count for level, count in levels},
        weights={f"{weight / WHOLE:g}": count for weight, count in weights},
        boards=dict(sorted(boards.items(), key=lambda pair: (-pair[1], pair[0]))[:SHOWN]),
        rejected={reason: count for reason in get_args(Reason) if (count := tallies[f"rejected:{reason}"])},
        examples=[_example(change, settings) for change in changes.head(EXAMPLES).rows(named=True)],
        rejects=[Reject(place, *problem) for place, problem in found.bad_rows],
        warnings=[*found.doubts, *advice(tallies), *_warnings(ratings, len(boards), settings)],
        redis_bytes=_redis_bytes(ratings, placed, total / max(tallies["records"], 1), boards.total(), settings),
    )


def _example(change: dict[str, Any], settings: Settings) -> Example:
    action = change["action"]
    return Example(
        action=action,
        item=change["item"],
        rater=next((name for name in RATERS if change[name]), None),
        rating=_rating(change["level"], settings) if action == "rate" else None,
        time=None if change["ts"] is None else as_datetime(change["ts"]).isoformat(),
        boards=[*settings.input.fixed_boards, *_split(change["boards"])] if action in ("rate", "announce") else [],
    )


def _rating(level: int | None, settings: Settings) -> str:
    return "confidence" if level is None else f"{settings.scale.values[level]:g}"


def _split(boards: str | None) -> list[str]:
    return boards.split("\0") if boards else []


def _warnings(ratings: pl.DataFrame, boards: int, settings: Settings) -> list[str]:
    warnings = []
    if anonymous := ratings.filter(pl.col(name).is_null() for name in RATERS).height:
        warnings.append(f"{anonymous:,} ratings name no user or id, so each counts and none can be edited or erased.")
    if settings.input.templates and (unplaced := ratings["boards"].null_count()):
        warnings.append(f"{unplaced:,} ratings have the fields of no template in input.boards.")
    if boards > limits.BOARDS:
        warnings.append(f"These make {boards:,} boards, but the service holds at most {limits.BOARDS:,}.")
    return warnings


def _redis_bytes(ratings: pl.DataFrame, placed: pl.DataFrame, factor: float, placings: int, settings: Settings) -> int:
    """Takes every rating to be new. Items seen only once in a sample tell how many more there are."""
    seen = placed["item"].unique_counts()
    once = int((seen == 1).sum())
    twice = int((seen == 2).sum())
    items = min(len(seen) + once * (once - 1) / (2 * (twice + 1)), len(seen) * factor)
    id_bytes = placed["item"].str.len_bytes().cast(pl.Int64).sum() / max(placed.height, 1)
    histograms = items * placings / max(placed.height, 1)
    with_review_id = ratings.select(column(ratings, "review_id").count()).item()
    named = ratings.height if settings.input.format == "debezium" else with_review_id
    return estimate_bytes(
        ratings=round(ratings.height * factor),
        named=round(named * factor),
        items=round(histograms),
        id_bytes=float(id_bytes),
    )
