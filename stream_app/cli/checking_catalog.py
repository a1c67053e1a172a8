"""The part of a dry run that is about the catalogue."""

from collections import Counter

import polars as pl
from msgspec import Struct

from stream_app import limits
from stream_app.cli.file_options import split
from stream_app.cli.sampling import Reject, batches, newest
from stream_app.cli.view_options import CatalogOptions
from stream_app.inputs.catalog import CatalogMapper
from stream_app.inputs.catalog_decoder import CatalogDecoder
from stream_app.inputs.files.bad_rows import SHOWN
from stream_app.inputs.files.catalog import PRODUCTS, CatalogFile, CatalogReading, read_catalog
from stream_app.inputs.files.catalog_doubts import board_doubts, lacking_items
from stream_app.inputs.problems import Problem
from stream_app.kafka.scanning import held_ranges, read_ranges
from stream_app.output import note, progress
from stream_app.settings import Settings
from stream_app.store.sizing import estimate_catalog_bytes

LEAST_SAMPLE = 200_000  # records, since only a whole catalogue tells which items it lacks


class CatalogReport(Struct):
    source: str
    read: int
    total: int
    fields: dict[str, str]
    # Items, by their latest record. The next three add up to `products`.
    products: int
    listed: int
    filtered: int
    variants: int
    board_count: int
    boards: dict[str, int]  # the fullest
    rejected: dict[str, int]
    rejects: list[Reject]
    lacking: int | None  # rated items with no record; None if that cannot be told
    warnings: list[str]
    redis_bytes: int


def read_catalog_file(settings: Settings, options: CatalogOptions) -> CatalogFile | None:
    """No bad row stops it."""
    reading = CatalogReading(split(options.catalog_columns), skip_bad=True, with_records=True)
    return read_catalog(options.catalog, settings, reading, progress) if options.catalog else None


def check_catalog_topic(settings: Settings, size: int, rated: pl.Series) -> CatalogReport:
    topic = str(settings.catalog.topic)
    ranges = held_ranges(settings, topic)
    sampled = newest(ranges, max(size, LEAST_SAMPLE))
    decoder = CatalogDecoder(settings)
    mapper = CatalogMapper(settings)
    found = CatalogFile(f"the topic {topic}", settings, pl.DataFrame(schema=PRODUCTS | {"record": pl.Binary}))
    places = {}
    parts = []
    for partition, records in batches(read_ranges(settings.kafka, topic, sampled, note)):
        changes = decoder.decode(records, partition, now=0)
        found.rows += len(records)
        found.columns |= mapper.found_in(decoder.events(records))
        for row in changes.filter(outcome="rejected").rows(named=True):
            found.rejected.append(row["reason"])
            places[Problem(row["reason"], row["message"])] = f"partition {partition}, offset {row['offset']}"
        parts.append(changes.drop_nulls("action").select("timestamp", "action", "key", "item", "document"))
    found.bad_rows = [(place, problem) for problem, place in places.items()][:SHOWN]
    if parts and (documents := _standing(pl.concat(parts), are_rows=settings.catalog.format == "debezium")):
        found.products = mapper.of_documents(documents).with_columns(record=pl.Series(list(documents.values())))
    found.doubts += board_doubts(found.products)
    if sampled == {partition: (low, high) for partition, (low, high) in ranges.items() if high > low}:
        return catalog_report(found, rated)
    return catalog_report(found, None, total=sum(high - low for low, high in ranges.values()))


def _standing(changes: pl.DataFrame, *, are_rows: bool) -> dict[str, str]:
    """Each item's latest record, as docs/catalog.md says."""
    documents: dict[str, str] = {}
    named: dict[bytes, str] = {}  # the item that each key last named
    for _, action, key, item, document in changes.sort("timestamp", maintain_order=True).iter_rows():
        if key in named and (action == "delist" or are_rows):
            documents.pop(named[key], None)
        if action == "list":
            documents[item] = document
            named |= {key: item} if key else {}
    return documents


def catalog_report(found: CatalogFile, rated: pl.Series | None, total: int | None = None) -> CatalogReport:
    """`rated` are the distinct items of the ratings that were read. With `total`, only a part of it was `found`."""
    products = found.products
    is_variant = products["parent"].is_not_null()
    listed = products.filter(products["listed"] & ~is_variant)
    placings = listed["boards"].drop_nulls().str.split("\0").explode().drop_nulls().rename("board")
    boards = placings.value_counts().sort("count", "board", descending=[True, False])
    lacking, sentence = (None, None) if rated is None else lacking_items(rated, products["item"], found.name)
    warnings = [*found.doubts, *([sentence] if sentence else []), *_warnings(found, listed, boards.height)]
    if total is None:
        warnings += _orphans(products)
    redis_bytes = estimate_catalog_bytes(
        products=products.height,
        id_bytes=int(products["item"].str.len_bytes().sum()),
        text_bytes=sum(int(products[name].cast(pl.Binary).bin.size().sum()) for name in ("record", "title")),
        rows=len(placings) + listed.height * len(found.settings.input.fixed_boards),
    )
    return CatalogReport(
        source=found.name,
        read=found.rows,
        total=total or found.rows,
        fields=found.columns,
        products=products.height,
        listed=listed.height,
        filtered=int((~products["listed"] & ~is_variant).sum()),
        variants=int(is_variant.sum()),
        board_count=boards.height,
        boards=dict(boards.head(SHOWN).rows()),
        rejected=dict(Counter(found.rejected)),
        rejects=[Reject(place, *problem) for place, problem in found.bad_rows],
        lacking=lacking,
        warnings=warnings,
        redis_bytes=round(redis_bytes * (total or found.rows) / max(found.rows, 1)),
    )


def _warnings(found: CatalogFile, listed: pl.DataFrame, boards: int) -> list[str]:
    warnings = []
    if listed.is_empty():
        warnings.append("No product is listed, so every board is empty. Check the source and catalog.filter.")
    if found.settings.input.catalog_templates and (unplaced := listed["boards"].null_count()):
        warnings.append(f"{unplaced:,} listed products have the fields of no template in input.boards.")
    if boards > limits.BOARDS:
        warnings.append(f"The catalogue makes {boards:,} boards, but the service holds at most {limits.BOARDS:,}.")
    return warnings


def _orphans(products: pl.DataFrame) -> list[str]:
    parents = products["parent"].drop_nulls()
    if orphans := int((~parents.is_in(products["item"].implode())).sum()):
        return [f"{orphans:,} variants name a parent that the catalogue lacks, so their ratings count on no board."]
    return []
