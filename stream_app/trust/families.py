"""An item's ratings together with those of its variants, as its row on a board has them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from core.arrays import Floats
from stream_app.store.connection import Connection
from stream_app.store.item_totals import all_sizes, histograms_of
from stream_app.store.layout import Layout, require_readable
from stream_app.store.ratings.encoding import NO_TIME
from stream_app.store.ratings.timed import TimedRatings
from stream_app.store.timeline import ratings_of_items
from stream_app.store.variants import all_variants, variants_of


def family_ratings(redis: Connection, layout: Layout, items: Sequence[str], since: int = NO_TIME) -> TimedRatings:
    """A variant's are under its parent's name."""
    require_readable(redis, layout)
    parents = variants_of(redis, items)
    ratings = ratings_of_items(redis, layout, list({*items, *parents}), since)
    return replace(ratings, items=[parents.get(item, item) for item in ratings.items])


def family_histograms(redis: Connection, items: Sequence[str]) -> Floats:
    histograms = histograms_of(redis, items)
    if parents := variants_of(redis, items):
        places = {item: place for place, item in enumerate(items)}
        np.add.at(histograms, [places[parent] for parent in parents.values()], histograms_of(redis, list(parents)))
    return histograms


def family_sizes(redis: Connection) -> Iterator[dict[str, float]]:
    """The weighted number of ratings of every item that is no variant, in short steps."""
    in_families: set[str] = set()
    for variants in all_variants(redis):
        parents = list(set(variants.values()))
        in_families.update(variants, parents)
        yield dict(zip(parents, family_histograms(redis, parents).sum(axis=1).tolist(), strict=True))
    for sizes in all_sizes(redis):
        yield {item: size for item, size in sizes.items() if item not in in_families}
