"""Items' histograms of all their ratings, whatever boards they are on."""

from collections.abc import Iterator, Sequence
from itertools import chain

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_app.store.connection import SCAN_STEP, Connection
from stream_app.store.keys import shard_of


def histograms_of(redis: Connection, items: Sequence[str]) -> NDArray[np.float64]:
    """A row for each item, of zeros for one with no ratings."""
    histograms = np.zeros((len(items), redis.settings.scale.levels))
    absent = msgspec.json.encode([0] * histograms.shape[1])
    names = list(map(str.encode, items))
    shards = np.array([shard_of(name, len(redis.shards)) for name in names])
    for number, shard in enumerate(redis.shards):
        places = np.flatnonzero(shards == number).tolist()
        for first in range(0, len(places), SCAN_STEP):
            step = places[first : first + SCAN_STEP]
            with redis() as client:
                stored = client.hmget(shard.totals, [names[place] for place in step])
            histograms[step] = _decoded([counts or absent for counts in stored])
    return histograms


def all_sizes(redis: Connection) -> Iterator[dict[str, float]]:
    """Every item's weighted number of ratings, in short steps."""
    for page in chain.from_iterable(redis.scan_hash(shard.totals) for shard in redis.shards):
        yield dict(zip(map(bytes.decode, page), map(sum, _decoded(list(page.values()))), strict=True))


def _decoded(stored: list[bytes]) -> list[list[float]]:
    return msgspec.json.decode(b"[%s]" % b",".join(stored), type=list[list[float]])
