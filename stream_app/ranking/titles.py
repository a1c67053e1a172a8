"""Keeps the public hash of titles equal to the catalogue's."""

from stream_app.ranking.views.views import Views
from stream_app.store.connection import Connection
from stream_app.store.publisher import DRAFT_ROWS, Draft


def compare_titles(redis: Connection, views: Views) -> None:
    """After a load, when all titles are new: leave only those to be written that Redis has wrong."""
    titles = views.items.titles
    for page in redis.scan_hash(redis.control.titles):
        for item, title in zip(map(bytes.decode, page), map(bytes.decode, page.values()), strict=True):
            if titles.get(item) == title:
                views.new_titles.pop(item, None)
            elif item not in titles:
                views.new_titles[item] = None
    views.new_titles = dict(views.new_titles)  # a dictionary never shrinks


def write_titles(draft: Draft, views: Views) -> None:
    """As many as one short call can take."""
    draft.titles(dict(views.new_titles.popitem() for _ in range(min(len(views.new_titles), DRAFT_ROWS))))
    views.new_titles = views.new_titles or {}
