"""Commands that hide items and erase users. They go through Kafka, so that a replay gives the same state."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated

import msgspec

from stream_app.cli.options import Config, Json, require_ids
from stream_app.cli.parameters import Argument
from stream_app.errors import BadInput, PunditError
from stream_app.output import note, print_json, say
from stream_app.settings import Settings, load_settings

if TYPE_CHECKING:
    from stream_app.store.connection import Connection
    from stream_app.store.layout import Layout

Items = Annotated[list[str], Argument(metavar="ITEM", help="The items, by their ids.")]
Users = Annotated[list[str], Argument(metavar="USER", help="The users, by their ids.")]


def hide(items: Items, config: Config = None, json: Json = False) -> None:
    """Take items off every board. Their ratings are kept."""
    _act_on_items("hide", items, load_settings(config), json)


def show(items: Items, config: Config = None, json: Json = False) -> None:
    """Put hidden items back."""
    _act_on_items("show", items, load_settings(config), json)


def erase_user(users: Users, config: Config = None, json: Json = False) -> None:
    """Remove users' ratings, and ignore those users from now on. This cannot be undone."""
    settings = load_settings(config)
    require_users(users, settings)
    send_action("erase_user", "user", users, settings).print(json)


def _act_on_items(action: str, items: list[str], settings: Settings, json: bool) -> None:
    from stream_app.store.seen import unseen_items

    require_ids(items, "item")
    sent = send_action(action, "item", items, settings)
    unseen = looked_up(settings, lambda redis, layout: unseen_items(redis, layout, items))
    sent.print(json, unseen=unseen)
    note_unseen(unseen)


class Sent(msgspec.Struct):
    topic: str
    action: str
    field: str
    count: int

    def print(self, json: bool, **more: object) -> None:
        """`more` is for JSON alone."""
        if json:
            print_json({"topic": self.topic, "action": self.action, "sent": self.count} | more)
        else:
            say(
                f"Sent {self.action} for {self.count:,} {self.field}{'s' * (self.count > 1)} to the topic {self.topic}."
            )


def send_action(
    action: str, field: str, ids: Sequence[str], settings: Settings, more: Mapping[str, str] | None = None
) -> Sent:
    """One event for each id, with any `more` fields."""
    from stream_app.cli.producing import open_topic, topic_for_own_events

    topic = topic_for_own_events(settings)
    sender = open_topic(settings, topic)
    for id in ids:
        event = {"action": action, field: id, **(more or {}), "ts": time.time_ns() // 1000}
        sender.send(topic, id if field == "item" else None, msgspec.json.encode(event))
    sender.flush()
    return Sent(topic, action, field, len(ids))


def require_users(users: Sequence[str], settings: Settings) -> None:
    require_ids(users, "user")
    nobody = {str(name).casefold() for name in settings.input.nobody}
    if guests := [user for user in users if user.casefold() in nobody]:
        raise BadInput(f"The user {guests[0]} is in input.nobody, so no rating is stored under that name.")


def looked_up[T](settings: Settings, read: Callable[[Connection, Layout], T]) -> T | None:
    """None if Redis cannot tell. That stops no command, since its event waits in Kafka."""
    from stream_app.store.connection import Connection
    from stream_app.store.layout import Layout, stored_layout

    try:
        redis = Connection(settings)
        return read(redis, stored_layout(redis) or Layout.of(settings))
    except PunditError as error:
        note(f"Note: the ids were not checked. {error}")
        return None


def note_unseen(items: Sequence[str] | None) -> None:
    for item in items or ():
        note(f"Note: the item {item} has never been seen. Check its id; the event holds if it comes later.")
