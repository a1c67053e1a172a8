"""Settings that say how to read the user's ratings."""

import math
from collections import Counter
from contextlib import suppress
from string import Formatter
from typing import Annotated, Literal, Self

from msgspec import Meta, structs

from stream_app import limits
from stream_app.settings.section import Name, Section

# What each field may be called, besides its own name, when the settings do not say.
USUAL_NAMES = {
    "item": ("item_id", "product_id", "movie_id", "book_id", "asin", "parent_asin", "business_id"),
    "user": ("user_id", "reviewer_id", "customer_id"),
    "rating": ("stars", "star_rating", "overall", "score"),
    "ts": ("timestamp", "unix_review_time", "date"),
    "review_id": (),
    "id": (),
    "action": (),
    "confidence": (),
}
# Names that are tried in order, and only where a record has none of the above
EVERYDAY_NAMES = {"user": ("username", "reviewer_email"), "ts": ("updated_at", "review_date", "created_at")}
NULL_WORDS = ("null", "\\N", "NA", "N/A", "NaN", "None")  # as databases, R and pandas write it
NOBODY = ("0", "anonymous", "guest", *NULL_WORDS)  # users that mean "no user"
Word = bool | int | float | str
Share = Annotated[float, Meta(ge=0, le=1)]
Meaning = Literal["rate", "retract", "announce", "hide", "show", "erase_user", "exclude", "include", "ignore"]
FROM_CATALOG = "catalog."  # before a template's field that the catalogue has, and not the rating


def folded(name: str) -> str:
    """A field's name without what its spellings differ in: `movieId`, `movie_id` and `Movie ID` are one."""
    return name.casefold().replace("_", "").replace("-", "").replace(" ", "")


def template_parts(template: str) -> list[tuple[str, str | None, str]]:
    """A board template as (literal text, the field after it, that field's time format)."""
    try:
        parts = list(Formatter().parse(template))
    except ValueError as error:
        raise ValueError(f"the board {template!r} is not a template like genre:{{category}}: {error}") from None
    if any(field == "" or conversion or (spec and "%" not in spec) for _, field, spec, conversion in parts):
        raise ValueError(f"the board {template!r} may hold only fields like {{category}} and times like {{ts:%Y-%m}}")
    return [(literal, field, spec or "") for literal, field, spec, _ in parts]


def fields_in(template: str) -> list[str]:
    return [field for _, field, _ in template_parts(template) if field]


class Scale(Section, frozen=True):
    min: float = 1
    max: float = 5
    step: float = 1
    labels: tuple[Name, ...] = ()  # a word for each level, lowest first

    def __post_init__(self) -> None:
        steps = (self.max - self.min) / self.step if self.step > 0 else 0
        if not 0.5 < steps < limits.LEVELS - 0.5 or not math.isclose(steps, round(steps)):
            raise ValueError(f"max must lie 1 to {limits.LEVELS - 1} whole steps above min, as in 1:5 or 0.5:5:0.5")
        if self.labels and not len(self.labels) == len({label.casefold() for label in self.labels}) == self.levels:
            raise ValueError(f"labels must be {self.levels} different words, one for each level of {self}")

    @property
    def levels(self) -> int:
        return round((self.max - self.min) / self.step) + 1

    @property
    def values(self) -> tuple[float, ...]:
        """The rating at each level, lowest first."""
        return tuple(round(self.min + level * self.step, 9) for level in range(self.levels))

    def __str__(self) -> str:
        return f"{self.min:g}:{self.max:g}:{self.step:g}"


class Fields(Section, frozen=True):
    """Where each field lies in an event. One that is not set is looked for under its usual names; "" is never read."""

    item: Name | None = None
    user: str | None = None
    rating: Name | None = None
    ts: str | None = None
    review_id: str | None = None
    id: str | None = None
    action: str | None = None
    confidence: str | None = None

    def __post_init__(self) -> None:
        if not self.item or "{" not in self.item:
            return
        with suppress(ValueError):
            if self.item_parts and not any(time_format for _, _, time_format in template_parts(self.item)):
                return
        raise ValueError(f"the item {self.item!r} is not a template like {{media_type}}:{{item_id}}")

    @property
    def item_parts(self) -> list[str]:
        """The fields that make up the item, if it is a template."""
        return fields_in(self.item) if self.item and "{" in self.item else []

    @property
    def mapped(self) -> dict[str, str]:
        """The fields that are set to something other than their own name, or that share it with another field."""
        paths = {field: path for field, path in structs.asdict(self).items() if path is not None}
        shared = Counter(paths.values())
        return {field: path for field, path in paths.items() if path != field or shared[path] > 1}


class Nullness(Section, frozen=True):
    is_null: bool


class Weight(Section, frozen=True):
    """How much a rating counts. With no `values`, the field holds the weight itself."""

    field: str | None = None
    values: dict[Name, Share] = {}  # noqa: RUF012
    default: Share | None = None  # for a value that is missing or unknown

    def __post_init__(self) -> None:
        if self.field is None and (self.values or self.default is not None):
            raise ValueError("values and default need field (--weight), the field that tells a rating's weight")


class Registry(Section, frozen=True):
    """A schema registry with Confluent's API."""

    url: Annotated[str, Meta(pattern=r"^https?://[^@\s]+\Z")] | None = None
    username: str | None = None
    password: str | None = None
    ca_file: str | None = None

    def __repr__(self) -> str:
        return f"Registry({self.url!r})"  # without the secret


Format = Literal["json", "debezium", "cloudevents", "avro", "protobuf"]
Filter = dict[Name, Word | tuple[Word, ...] | Nullness]


class Input(Section, frozen=True):
    format: Format = "json"
    boards: tuple[Name, ...] = ("all",)
    repeats: Literal["latest", "blend"] = "latest"
    unrated: tuple[float | str, ...] = ()
    nobody: tuple[int | str, ...] = NOBODY
    date_order: Literal["dmy", "mdy"] | None = None
    fields: Fields = Fields()
    actions: dict[str, Meaning] = {}  # noqa: RUF012
    filter: Filter = {}  # noqa: RUF012 (msgspec copies it)
    weight: Weight = Weight()
    registry: Registry = Registry()

    def __post_init__(self) -> None:
        if not 1 <= len(self.boards) <= limits.BOARD_TEMPLATES:
            raise ValueError(f"boards must list 1 to {limits.BOARD_TEMPLATES} names or templates")
        for template in self.boards:
            self._check_board(template)
        if self.format == "debezium" and self.repeats == "blend":
            raise ValueError('repeats = "blend" does not go with Debezium, where an update replaces its row')
        if self.format in ("avro", "protobuf") and not self.registry.url:
            raise ValueError(f'format = "{self.format}" needs input.registry.url')

    def _check_board(self, template: str) -> None:
        if "\0" in template or len(template.encode()) > limits.ID_BYTES:
            raise ValueError(f"a board's name may hold no NUL and at most {limits.ID_BYTES} bytes")
        users = EVERYDAY_NAMES["user"] if self.fields.mapped.get("user") is None else [self.fields.user or "user"]
        personal = {folded(name) for name in ("user", *USUAL_NAMES["user"], *users)}
        if len({field.startswith(FROM_CATALOG) for field in fields_in(template)}) > 1:
            raise ValueError(f"the board {template!r} may name fields of the catalogue or of a rating, but not both")
        for _, field, time_format in template_parts(template):
            if field and folded(field) in personal:
                raise ValueError(f"the board {template!r} names the user, whom an erasure could then not remove")
            if field in USUAL_NAMES and (field, bool(time_format)) not in (("item", False), ("ts", True)):
                raise ValueError(f"of a rating's own fields, the board {template!r} may use {{item}} and {{ts:FORMAT}}")

    @property
    def fixed_boards(self) -> tuple[str, ...]:
        """The boards that every rating counts in: templates with no field."""
        return tuple(dict.fromkeys(board.format() for board in self.boards if not fields_in(board)))

    @property
    def templates(self) -> tuple[str, ...]:
        """The boards that an event's fields fill in."""
        others = self.catalog_templates
        return tuple(dict.fromkeys(board for board in self.boards if fields_in(board) and board not in others))

    @property
    def catalog_templates(self) -> tuple[str, ...]:
        """The boards that the catalogue fills in."""
        return tuple(board for board in self.boards if any(f.startswith(FROM_CATALOG) for f in fields_in(board)))

    @property
    def is_own_json(self) -> bool:
        """Whether events as we write them would be read as we mean them."""
        return self.format == "json" and not (self.fields.mapped or self.actions or self.filter)

    def as_own_json(self) -> Self:
        return structs.replace(self, format="json", fields=Fields(), actions={}, filter={})
