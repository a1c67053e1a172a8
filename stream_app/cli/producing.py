"""Where our own events go: those of `pundit send`, and of commands such as `hide`."""

from stream_app.errors import BadInput
from stream_app.kafka.sending import Sender
from stream_app.kafka.topics import ensure_topics
from stream_app.settings import Settings


def topic_for_own_events(settings: Settings) -> str:
    kafka = settings.kafka
    if not kafka.commands_topic and not settings.input.is_own_json:
        raise BadInput(
            f"The topic {kafka.ratings_topic} has its own format, mapping or filter, so we do not write there. "
            "Set kafka.commands_topic, here and for the workers."
        )
    return kafka.commands_topic or kafka.ratings_topic


def open_topic(settings: Settings, topic: str) -> Sender:
    return ensure_topics(settings.kafka, [topic])
