"""Records of the catalogue, as the store writes and reads them. They all lie on shard 0."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from stream_app.store.connection import Connection
from stream_app.store.contents import whole_set
from stream_app.store.ratings.encoding import STAMP_BYTES

BYTES_A_CALL = 256 * 1024
PRODUCTS_A_CALL = 1000


class Product(NamedTuple):
    item: str  # empty for a tombstone
    key: bytes  # empty if the record had none
    stamp: bytes
    document: str  # a JSON object; empty if the item is removed
    unchanged: Sequence[str] = ()  # fields that keep their stored values


def in_calls(products: Sequence[Product]) -> Iterator[list[Product]]:
    together: list[Product] = []
    size = 0
    for product in products:
        together.append(product)
        size += len(product.document)
        if size >= BYTES_A_CALL or len(together) == PRODUCTS_A_CALL:
            yield together
            together = []
            size = 0
    if together:
        yield together


def stored_products(redis: Connection) -> Iterator[list[tuple[str, str]]]:
    """Items with their documents, in short steps."""
    for page in redis.scan_hash(redis.shards[0].catalog):
        yield [(item.decode(), stored[STAMP_BYTES:].decode()) for item, stored in page.items()]


class CatalogHistory(NamedTuple):
    """What the catalogue has ever said. After a loss of Redis, consumers may still believe any of it."""

    boards: dict[str, list[str]]  # each with its items, if it asks for ratings
    parents: dict[str, list[str]]  # by variant, if ratings name boards


def board_entry(board: str, item: str = "") -> str:
    return f"{board}\0{item}"


def parent_entry(variant: str, parent: str) -> str:
    return board_entry("", msgspec.json.encode((variant, parent)).decode())


def catalog_history(redis: Connection) -> CatalogHistory:
    history = CatalogHistory({}, {})
    for entry in whole_set(redis, redis.shards[0].catalog_history):
        board, _, rest = entry.decode().partition("\0")
        if board:
            history.boards.setdefault(board, []).extend([rest] if rest else [])
        else:
            variant, parent = msgspec.json.decode(rest)
            history.parents.setdefault(variant, []).append(parent)
    return history
