"""What the demo sends through the service, and the settings that it needs for that."""

import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from stream_app.cli.file_options import FileOptions
from stream_app.cli.options import RankingOptions
from stream_app.cli.reading import read_events, read_products
from stream_app.cli.view_options import BoardOptions
from stream_app.embedded.demo import Record
from stream_app.embedded.shop import Shop, shop_flags
from stream_app.errors import BadInput
from stream_app.inputs.files.catalog_records import catalog_records
from stream_app.inputs.files.events import settings_for_events
from stream_app.inputs.files.histograms import refuse_catalog_boards
from stream_app.settings import Catalog, Kafka, Settings


class DemoFeed(NamedTuple):
    settings: Settings
    products: Sequence[Record]
    ratings: Iterable[Sequence[Record]]  # in chunks
    rating_count: int
    shop: Shop | None = None  # which goes on rating


def feed_of_shop(boards: BoardOptions, ranking: RankingOptions) -> DemoFeed:
    if boards.catalog:
        raise BadInput("The made-up shop has a catalogue of its own. With --catalog, name a FILE of ratings too.")
    settings = boards.applied_to(ranking.settings(shop_flags(ranking.settings())))
    shop = Shop(settings.scale)
    history = list(shop.history(time.time()))
    return DemoFeed(settings_for_events(settings), list(shop.products()), [history], len(history), shop)


def feed_of_files(
    files: list[Path], reading: FileOptions, boards: BoardOptions, ranking: RankingOptions, board: str | None
) -> DemoFeed:
    settings = replace(boards.applied_to(reading.with_weight(ranking.settings())), kafka=Kafka())
    if catalog := read_products(settings, reading, boards, board, with_records=True):
        settings = catalog.suggested(settings)
        settings = replace(
            settings,
            catalog=replace(settings.catalog, topic="products", format="json"),
            input=replace(settings.input, date_order=catalog.settings.input.date_order),
        )
    else:
        refuse_catalog_boards(settings)
        settings = replace(settings, catalog=Catalog())  # an empty topic would leave every board empty
    products = catalog_records(catalog, settings) if catalog else []
    events = read_events(files, settings, reading, catalog)
    return DemoFeed(settings_for_events(settings), products, events, len(events))
