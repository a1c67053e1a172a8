"""Keeps the hash from each parent to its variants equal to the catalogue's, so that readers need not search that."""

from stream_app.ranking.views.views import Views
from stream_app.store.connection import Connection
from stream_app.store.publisher import Draft

PARENTS_A_WRITE = 500


def note_stored_parents(redis: Connection, views: Views) -> None:
    """After a load, since some may have lost all their variants."""
    for page in redis.scan_hash(redis.control.variants):
        views.changed_parents.update(views.items.numbers_of(list(map(bytes.decode, page))).tolist())


def write_variants(draft: Draft, views: Views) -> None:
    draft.variants(views.take_variants(PARENTS_A_WRITE))
