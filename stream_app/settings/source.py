"""Settings that say how to read the user's ratings."""

import math
from typing import Literal

from stream_app import limits
from stream_app.settings.section import Name, Section


class Scale(Section, frozen=True):
    min: float = 1
    max: float = 5
    step: float = 1

    def __post_init__(self) -> None:
        steps = (self.max - self.min) / self.step if self.step > 0 else 0
        if not 0.5 < steps < limits.LEVELS - 0.5 or not math.isclose(steps, round(steps)):
            raise ValueError(f"max must lie 1 to {limits.LEVELS - 1} whole steps above min, as in 1:5 or 0.5:5:0.5")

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
    """Where each field lies in an event. One that is not set is looked for under its usual names."""

    item: Name | None = None
    user: Name | None = None
    rating: Name | None = None
    ts: Name | None = None
    id: Name | None = None
    action: Name | None = None
    confidence: Name | None = None


class Input(Section, frozen=True):
    format: Literal["json", "debezium", "cloudevents", "avro"] = "json"
    boards: tuple[Name, ...] = ("all",)
    repeats: Literal["latest", "blend"] = "latest"
    unrated: tuple[float | str, ...] = ()
    fields: Fields = Fields()

    @property
    def fixed_boards(self) -> tuple[str, ...]:
        """The boards that every rating counts in: templates with no field."""
        return tuple(dict.fromkeys(board for board in self.boards if "{" not in board))
