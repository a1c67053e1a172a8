"""Options that several commands share."""

import functools
import inspect
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Annotated, Any

from stream_app.cli.parameters import Option
from stream_app.errors import BadInput
from stream_app.limits import ID_BYTES
from stream_app.settings import Settings, load_settings

Config = Annotated[Path | None, Option("--config", metavar="FILE", help="Settings (default: pundit.toml if present).")]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
Scale = Annotated[str | None, Option(metavar="MIN:MAX[:STEP]", help="The rating scale (default: 1:5).")]
Board = Annotated[str | None, Option("--board", help="The board (default: the first fixed one, usually all).")]


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Turn each dataclass parameter into one option a field, so that commands can share groups of options."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: p.annotation for name, p in parameters.items() if is_dataclass(p.annotation)}
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}
    flat = [member for name, p in parameters.items() for member in members.get(name, {name: p}).values()]

    @functools.wraps(command)
    def run(**values: Any) -> None:
        built = {name: group(**{key: values.pop(key) for key in members[name]}) for name, group in groups.items()}
        command(**values, **built)

    run.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in flat}
    return run


@dataclass(frozen=True)
class RankingOptions:
    """The settings file, and the flags that mirror its ranking settings."""

    config: Config = None
    scale: Scale = None
    model: Annotated[str | None, Option(metavar="pundit|score|confidence", help="What to rank by.")] = None
    k: Annotated[int | None, Option("-k", help="Rank by the chance of being in the top k.")] = None
    n: Annotated[int | None, Option("-n", help="Length of the list.")] = None
    epsilon: Annotated[float | None, Option(help="The error allowed in an item's distribution.")] = None
    c: Annotated[float | None, Option("-c", help="The constant in c/epsilon.")] = None
    min_ratings: Annotated[int | None, Option(help="Ratings that an item needs to be ranked.")] = None
    window: Annotated[str | None, Option(metavar="30d", help="Count only ratings that are this recent.")] = None
    half_life: Annotated[str | None, Option(metavar="90d", help="A rating of this age counts half.")] = None

    def settings(self, flags: dict[str, object] | None = None) -> Settings:
        """The settings under these options and any further flags, named as in `load_settings`."""
        return load_settings(self.config, self.flags() | (flags or {}))

    def flags(self) -> dict[str, object]:
        mirrored = ("model", "k", "n", "epsilon", "c", "min_ratings", "window", "half_life")
        ranking = {f"ranking.{name}": getattr(self, name) for name in mirrored}
        return ranking | scale_flags(self.scale)


def scale_flags(scale: str | None) -> dict[str, object]:
    if scale is None:
        return {}
    try:
        low, high, step = map(float, (scale if scale.count(":") == 2 else f"{scale}:1").split(":"))
    except ValueError:
        raise BadInput(f"--scale {scale} is not MIN:MAX[:STEP]. Write it as 1:5 or 0.5:5:0.5.") from None
    return {"scale.min": low, "scale.max": high, "scale.step": step}


def require_ids(ids: Iterable[str], kind: str) -> None:
    """A shell can pass any bytes."""
    if not all(0 < len(id.encode(errors="ignore")) == len(os.fsencode(id)) <= ID_BYTES for id in ids):
        raise BadInput(f"Each {kind} must be 1 to {ID_BYTES} bytes of UTF-8.")
