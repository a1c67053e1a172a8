"""From an event's fields to a change: the one mapping and validation, for every format and for files."""

from collections.abc import Callable, Sequence
from typing import Any, get_args

from stream_app.inputs.changes import Action, Change, Invalid
from stream_app.inputs.layout import Event, Layout, Layouts, dig
from stream_app.inputs.templates import Templates, Values
from stream_app.inputs.times import event_time
from stream_app.inputs.values import SAFE_LENGTH, UNRATED, Scores, comparable, listed, quoted, to_id, to_word
from stream_app.settings.source import Input, Nullness, Scale, Word

# Keys that give away a wrapped event, for the message about its missing item.
WRAPPERS = {"after": "debezium", "payload": "debezium", "specversion": "cloudevents"}


class Mapper:
    """Understands events under one set of settings."""

    def __init__(self, source: Input, scale: Scale) -> None:
        self.source = source
        self.scores = Scores(scale, source.unrated)
        self.templates = Templates(source)
        self.conditions = {name: _condition(wanted) for name, wanted in source.filter.items()}
        others = [*self.conditions, *self.templates.fields]
        self.layouts = Layouts(source.fields.mapped, others)
        self.names = [*source.fields.mapped.values(), *others]  # all that the settings mention
        self.paths = {name: name.split(".") for name in self.names if "." in name}
        self._actions: dict[str | None, Any] = {action: action for action in get_args(Action)}
        self._actions |= {to_word(word): action for word, action in source.actions.items()}
        self._blend = source.repeats == "blend"
        # Of the latest event, for files, which keep more than a change does:
        self.layout: Layout = self.layouts[()]
        self.confidence: object = None  # its weights as given, if it had no rating
        self.values: Values = ()  # what filled its templates
        self.now = self.partition = 0
        self.boards_skipped: list[int] = []

    def start(self, now: int, partition: int = 0) -> None:
        """Begin a batch."""
        self.now, self.partition, self.boards_skipped = now, partition, []

    def change(
        self, event: Event, offset: int, stamp: int, time: object = None, id: str | None = None
    ) -> Change | None:
        """What the event does, if anything. `stamp` is its record's time; `time` and `id` are its envelope's."""
        if self.paths:
            for name, path in self.paths.items():
                if name not in event:
                    event[name] = dig(event, path)
        self.layout = layout = self.layouts[tuple(event)]
        event[None] = None  # where the layout finds absent fields
        item, user, rating, ts, own_id, word, confidence = layout.pick(event)

        action: Any = "rate" if word is None or word == "" else self.action_of(word)
        if action == "ignore":
            return None
        filtered = False
        if self.conditions and action in ("rate", "announce", None) and not self._matches(event, layout):
            if action == "announce":
                return None
            action, filtered = "retract", True
        if action is None:
            fix = 'add it to input.actions, or set input.fields.action = ""'
            raise Invalid("bad_action", f"the action is {quoted(word)}, which is unknown; {fix}")

        if type(item) is not str or not 0 < len(item) <= SAFE_LENGTH:
            item = to_id(item, "item")
        if user is not None and (type(user) is not str or not 0 < len(user) <= SAFE_LENGTH):
            user = to_id(user, "user")
        if own_id is not None:
            own_id = to_id(own_id, "id")
        if ts is None or ts == "":
            ts = time
        when = event_time(ts, stamp, self.now, self.source.date_order)

        if action != "rate" or item is None:
            if filtered and not (item and (user or own_id)):
                return None
            return self._other(Change(offset, action, item or "", user, own_id, when), event)
        self.confidence = confidence if rating is None or rating == "" else None
        if confidence is None and (type(rating) is int or type(rating) is float):
            score = self.scores.cached_level(rating)
        else:
            score = self.score_of(rating, confidence, layout.fields["rating"] is not None)
        if score == UNRATED:
            return Change(offset, "retract", item, user, own_id, when) if user or own_id else None
        id = own_id or id
        if self._blend and user and id is None and ts is None:
            id = f"\0{self.partition}:{offset}"  # a trial of its own, and the same one in a replay
        change = Change(offset, "rate", item, user, id, when, score)
        return self._with_boards(change, event) if self.templates.slots else change

    def action_of(self, word: object) -> Any:
        """One of our actions, "ignore", or None for an unknown word."""
        return (type(word) is str and self._actions.get(word)) or self._actions.get(to_word(word))

    def score_of(self, rating: object, confidence: object, has_rating_field: bool = True) -> Any:
        """A level, shares, or UNRATED."""
        if rating is not None and rating != "":
            if confidence is not None and len(listed(confidence)) == self.scores.scale.levels:
                raise Invalid("ambiguous", 'both a rating and confidence are given; set input.fields.confidence = ""')
            return self.scores.cached_level(rating) if type(rating) in (float, str, int) else self.scores.level(rating)
        if confidence is not None and confidence != "":
            return self.scores.shares(confidence)
        if has_rating_field and self.scores.empty_is_unrated:
            return UNRATED
        fix = 'to allow that, add "" to input.unrated' if has_rating_field else "set input.fields.rating"
        raise Invalid("missing_field", f"there is no rating; {fix}")

    def _matches(self, event: Event, layout: Layout) -> bool:
        for name, holds in self.conditions.items():  # noqa: SIM110 (all() over a generator takes twice as long)
            if not holds(event[layout.others[name]]):
                return False
        return True

    def _other(self, change: Change, event: Event) -> Change:
        """Check what is not a rating, and drop the fields that its action has no use for."""
        if change.action == "erase_user":
            if change.user is None:
                raise Invalid("missing_field", "erase_user names no user; set input.fields.user")
            return Change(change.offset, change.action, "", change.user, None, change.ts)
        if not change.item and self.layout.fields["item"] and not self.paths:
            raise Invalid("missing_field", "the item is empty; check input.fields.item")
        if not change.item:
            wrapper = next((name for key, name in WRAPPERS.items() if key in event), None)
            fix = f' or input.format = "{wrapper}"' if wrapper and self.source.format != wrapper else ""
            raise Invalid("missing_field", f"there is no item; set input.fields.item{fix}")
        if change.action == "retract":
            if change.user is None and change.id is None:
                raise Invalid("missing_field", "a retraction names no user or id; set input.fields.user or id")
            return change
        change.user = change.id = None
        return self._with_boards(change, event) if change.action == "announce" else change

    def _with_boards(self, change: Change, event: Event) -> Change:
        return self.place(change, [event[self.layout.others.get(field)] for field, _ in self.templates.slots])

    def place(self, change: Change, found: Sequence[object]) -> Change:
        """Give the change its boards. `found` is what its event holds for each of the templates' slots."""
        templates, values = self.templates, []
        for place, (field, is_time) in enumerate(templates.slots):
            values.append(templates.value_of(field, is_time, getattr(change, field) if field in _OWN else found[place]))
        self.values = tuple(values)
        change.boards, skipped = templates.fill(self.values)
        if skipped:
            self.boards_skipped += [change.offset] * skipped
        return change


_OWN = ("item", "ts")


def _condition(wanted: Word | tuple[Word, ...] | Nullness) -> Callable[[object], bool]:
    if isinstance(wanted, Nullness):
        return lambda value: (comparable(value) is None) == wanted.is_null
    spelled = wanted if isinstance(wanted, tuple) else (wanted,)
    allowed = set(map(comparable, spelled))
    return lambda value: value in spelled or comparable(value) in allowed
