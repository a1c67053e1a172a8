"""Which items' ratings count for a parent, as the ranker last wrote it. Results map each variant to its parent."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched

import msgspec

from stream_app.store.connection import SCAN_STEP, Connection


def variants_of(redis: Connection, parents: Sequence[str]) -> dict[str, str]:
    key = redis.control.variants
    found: dict[str, str] = {}
    with redis() as client:
        for step in batched(parents, SCAN_STEP, strict=False) if client.exists(key) else ():
            found |= _by_variant(step, client.hmget(key, step))
    return found


def all_variants(redis: Connection) -> Iterator[dict[str, str]]:
    """In short steps, each with whole families."""
    for page in redis.scan_hash(redis.control.variants):
        yield _by_variant(map(bytes.decode, page), page.values())


def _by_variant(parents: Iterable[str], lists: Iterable[bytes | None]) -> dict[str, str]:
    stored = zip(parents, lists, strict=True)
    return {variant: parent for parent, own in stored if own for variant in msgspec.json.decode(own)}
