"""What Redis remembers of the logs that its offsets belong to."""

from collections.abc import Mapping

import msgspec

from stream_app.store.connection import Connection
from stream_app.store.contents import whole_hash


class Fingerprint(msgspec.Struct, frozen=True, order=True, array_like=True):
    """The first record that was read of a batch. While the log holds it, the log holds all that came before."""

    offset: int
    batch_end: int
    leader_epoch: int
    digest: str  # of its timestamp, key and value


class Bookmark(msgspec.Struct, frozen=True):
    """Recognises one partition's log. It is stored before the records that it covers, so it may be ahead of them."""

    topic_id: str | None = None  # None on a broker that has none
    fingerprints: tuple[Fingerprint, ...] = ()  # oldest first


class Bookmarks(msgspec.Struct):
    """Both go by "topic:partition"."""

    logs: dict[str, Bookmark] = {}
    caught_up: dict[str, float] = {}  # Unix seconds: Redis holds every record that was written before then


def load_bookmarks(redis: Connection) -> Bookmarks:
    logs = whole_hash(redis, redis.control.bookmarks)
    caught_up = whole_hash(redis, redis.control.caught_up)
    return Bookmarks(
        {name.decode(): msgspec.json.decode(stored, type=Bookmark) for name, stored in logs.items()},
        {name.decode(): float(at) for name, at in caught_up.items()},
    )


def save_bookmarks(redis: Connection, bookmarks: Bookmarks) -> None:
    """Those of other partitions stay."""
    logs = {name: msgspec.json.encode(bookmark) for name, bookmark in bookmarks.logs.items()}
    with redis() as client:
        if logs:
            client.hset(redis.control.bookmarks, mapping=logs)
        if bookmarks.caught_up:
            client.hset(redis.control.caught_up, mapping=bookmarks.caught_up)


def ratings_topic_id(redis: Connection) -> str | None:
    """The id of the topic that the stored ratings were last read from."""
    with redis() as client:
        stored = client.hget(redis.control.bookmarks, f"{redis.settings.kafka.ratings_topic}:0")
    return msgspec.json.decode(stored, type=Bookmark).topic_id if stored else None


def save_expiry_warnings(redis: Connection, warnings: Mapping[str, str]) -> None:
    """For `pundit status`, which reads only Redis."""
    with redis() as client:
        client.set(redis.control.expiring, msgspec.json.encode(warnings))
