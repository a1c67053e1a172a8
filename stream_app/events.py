"""What the service publishes: the snapshot in Redis and the events on the output topics."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType, field

Model = Literal["pundit", "confidence", "score"]
ClosingReason = Literal["enough", "hidden", "removed", "displaced"]


class Place(Struct, gc=False):
    """What every kind of row begins with."""

    rank: int
    item: str
    probability: float | None  # None under the score model
    mean: float
    ratings: int
    counts: list[int | float]


class Row(Place):
    """An item's place on a board."""

    mean_interval: tuple[float, float]
    next_mean_higher: float | None
    score: float | None = None  # None only in what version 0.1.0 wrote
    title: str | None = None


class Snapshot(Struct):
    """A board as it stood at one version."""

    board: str
    version: int
    at: str
    model: Model
    k: int
    n: int
    scale: list[float]
    required: int
    min_ratings: int
    items: int
    ranked: int
    ratings: int
    top: list[Row]
    closest: list[tuple[str, int]]  # while no item is ranked: those with the most ratings, and how many
    window: str | None = None
    half_life: str | None = None
    catalog: bool = False  # whether a catalogue decides which items it has
    requests: bool = True  # whether it asks for ratings

    @property
    def is_view(self) -> bool:
        """Whether its counts are other than those that ingest keeps."""
        return bool(self.window or self.half_life or self.catalog)


class Move(Struct):
    """An item's rank before and after. Null means outside the announced list."""

    item: str
    before: int | None = field(name="from")
    after: int | None = field(name="to")


class Event(Struct, tag_field="type", gc=False):
    id: str
    namespace: str
    board: str
    version: int
    at: str


class RankingChanged(Event, tag="ranking_changed"):
    """The members or the order of a board's first n rows changed."""

    model: Model
    k: int
    top: list[Row]
    changes: list[Move]


class RequestEvent(Event):
    item: str
    ratings: int
    required: int
    missing: int
    epsilon: float
    c: float
    priority: float | UnsetType = UNSET


class ItemNeedsMoreRatings(RequestEvent, tag="item_needs_more_ratings"):
    """An item has fewer than ceil(c / epsilon) ratings."""


class RatingRequestClosed(RequestEvent, tag="rating_request_closed", kw_only=True):
    """An item is no longer asked for."""

    reason: ClosingReason


class UnusualRatings(Struct, tag_field="type", tag="unusual_ratings"):
    """An item's ratings with `from` <= ts < `to` are unlike its past. Events about one burst have the same `alert`."""

    id: str
    namespace: str
    version: int
    at: str
    alert: str
    item: str
    start: str = field(name="from")
    end: str = field(name="to")
    ratings: int
    mean: float
    usual_mean: float
