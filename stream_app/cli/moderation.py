"""Commands that hide items and erase users. They go through Kafka, so that a replay gives the same state."""

import time
from typing import Annotated

import msgspec
from typer import Argument

from stream_app.cli.options import Config, Json, require_ids
from stream_app.errors import BadInput
from stream_app.output import print_json, say
from stream_app.settings import load_settings

Items = Annotated[list[str], Argument(metavar="ITEM...", show_default=False)]
Users = Annotated[list[str], Argument(metavar="USER...", show_default=False)]


def hide(items: Items, config: Config = None, json: Json = False) -> None:
    """Take items off every board. Their ratings are kept."""
    _send("hide", "item", items, config, json)


def show(items: Items, config: Config = None, json: Json = False) -> None:
    """Put hidden items back."""
    _send("show", "item", items, config, json)


def erase_user(users: Users, config: Config = None, json: Json = False) -> None:
    """Remove users' ratings, and ignore those users from now on. This cannot be undone."""
    _send("erase_user", "user", users, config, json)


def _send(action: str, field: str, ids: list[str], config: Config, json: bool) -> None:
    from stream_app.cli.producing import open_topic, topic_for_own_events

    settings = load_settings(config)
    topic = topic_for_own_events(settings)
    require_ids(ids, field)
    nobody = {str(name).casefold() for name in settings.input.nobody}
    if field == "user" and (guests := [id for id in ids if id.casefold() in nobody]):
        raise BadInput(f"The user {guests[0]} is in input.nobody, so no rating is stored under that name.")
    sender = open_topic(settings, topic)
    for id in ids:
        event = {"action": action, field: id, "ts": time.time_ns() // 1000}
        sender.send(topic, id if field == "item" else None, msgspec.json.encode(event))
    sender.flush()
    if json:
        print_json({"topic": topic, "action": action, "sent": len(ids)})
    else:
        say(f"Sent {action} for {len(ids):,} {field}{'s' * (len(ids) > 1)} to the topic {topic}.")
