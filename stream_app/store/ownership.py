"""A namespace belongs to one ratings topic."""

from stream_app.errors import BadInput
from stream_app.store.connection import Connection
from stream_app.store.contents import whole_hash


def ensure_ratings_topic(redis: Connection) -> None:
    """Give the namespace to the settings' topic, or refuse if it has another."""
    wanted = redis.settings.kafka.ratings_topic
    with redis() as client:
        recorded = client.get(redis.control.ratings_topic)
        # A namespace that records no topic may still name one in its offsets.
        owners = {recorded.decode()} if recorded else _topics_read(redis)
        if not owners or wanted in owners:
            first = client.set(redis.control.ratings_topic, wanted, nx=True, get=True)
            owners = {first.decode() if first else wanted}
    if wanted not in owners:
        raise BadInput(
            f"The namespace {redis.settings.namespace} belongs to a service that reads {' and '.join(sorted(owners))}, "
            f"but kafka.ratings_topic is {wanted}. Give this service a namespace of its own. To move the stored "
            "ratings to another topic, use pundit export and pundit import."
        )


def take_for_ratings_topic(redis: Connection) -> None:
    """Give the namespace to the settings' topic, whichever it had."""
    with redis() as client:
        client.set(redis.control.ratings_topic, redis.settings.kafka.ratings_topic)


def _topics_read(redis: Connection) -> set[str]:
    return {name.decode().rpartition(":")[0] for name in whole_hash(redis, redis.shards[0].offsets)}
