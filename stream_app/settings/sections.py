"""All settings together, with those of HTTP and of the ranking."""

from fnmatch import fnmatchcase
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta

from stream_app import limits
from stream_app.events import Model
from stream_app.settings.catalog import Catalog
from stream_app.settings.durations import seconds_in
from stream_app.settings.kafka import Kafka
from stream_app.settings.redis import Redis
from stream_app.settings.section import Count, Name, Section, require_plain
from stream_app.settings.source import Input, Scale

Rows = Annotated[int, Meta(ge=1, le=limits.DEPTH)]
Seconds = Annotated[float, Meta(ge=0, le=1e9)]
AGEING = {"window", "half_life"}


class Http(Section, frozen=True):
    enabled: bool = True
    host: Name = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 6066
    token: Name | None = None

    def __repr__(self) -> str:
        return f"Http({self.host!r}, {self.port})"  # without the token


class Alerts(Section, frozen=True):
    enabled: bool = True


class Ageing(NamedTuple):
    """In microseconds."""

    window: int | None
    half_life: int | None


class Ranking(Section, frozen=True):
    model: Model = "pundit"
    k: Count = 10
    n: Rows = 10
    depth: Rows = 500
    epsilon: Annotated[float, Meta(ge=1e-9, le=1e9)] = 0.05
    c: Annotated[float, Meta(gt=0, le=1e6)] | None = None
    min_ratings: Count | None = None
    debounce: Seconds = 0.1
    max_wait: Seconds = 1.0
    requests: bool = True
    max_requests: Count | None = None
    remind_after: Seconds = 3600
    window: str | None = None
    half_life: str | None = None

    def __post_init__(self) -> None:
        for duration in filter(None, (self.window, self.half_life)):
            seconds_in(duration)

    @property
    def ageing(self) -> Ageing | None:
        """None for a board of all time."""
        if not (self.window or self.half_life):
            return None
        return Ageing(*(seconds_in(each) * 10**6 if each else None for each in (self.window, self.half_life)))


class Settings(Section, frozen=True):
    namespace: str = "pundit"
    kafka: Kafka = Kafka()
    redis: Redis = Redis()
    http: Http = Http()
    scale: Scale = Scale()
    input: Input = Input()
    catalog: Catalog = Catalog()
    ranking: Ranking = Ranking()
    alerts: Alerts = Alerts()
    boards: dict[str, dict[str, Any]] = {}  # noqa: RUF012 (msgspec copies it)

    def __post_init__(self) -> None:
        require_plain("namespace", self.namespace, 100)
        if topic := self.catalog.topic:
            require_plain("catalog.topic", topic, 249)
            if topic in (*self.kafka.input_topics, *self.kafka.output_topics):
                raise ValueError("catalog.topic needs a name of its own")
            _ = self.catalog_input  # which checks the format against the registry
        for pattern, overrides in self.boards.items():
            try:
                msgspec.convert(overrides, Ranking, strict=False)
            except msgspec.ValidationError as error:
                raise ValueError(f'[boards."{pattern}"]: {error}') from None

    @property
    def group_id(self) -> str:
        return self.kafka.group_id or self.namespace

    @property
    def input_topics(self) -> list[str]:
        return [*self.kafka.input_topics, *([self.catalog.topic] if self.catalog.topic else [])]

    @property
    def catalog_input(self) -> Input:
        """How the catalogue's records are wrapped, and how they write dates."""
        registry = self.catalog.registry or self.input.registry
        return Input(format=self.catalog.format, registry=registry, date_order=self.input.date_order)

    def ranking_of(self, board: str, *, by_catalog: bool = False) -> Ranking:
        """`[ranking]` under each `[boards."pattern"]` that matches, the longest pattern last."""
        own: dict[str, Any] = {}
        for pattern in sorted(self.boards, key=lambda pattern: (pattern == board, len(pattern))):
            if pattern == board or fnmatchcase(board, pattern):
                table = self.boards[pattern]
                if table.keys() & AGEING:  # the two go together, so that the ranker knows each pair beforehand
                    own = {name: value for name, value in own.items() if name not in AGEING}
                own |= table
        merged = msgspec.structs.asdict(self.ranking) | own
        if by_catalog or merged["window"] or merged["half_life"]:  # their items are asked for on another board
            merged["requests"] = own.get("requests", False)
        return msgspec.convert(merged, Ranking, strict=False)
