"""What a command says of each parameter in its annotation, as in `Annotated[int, Option(min=1, help="...")]`."""

from dataclasses import KW_ONLY, dataclass


@dataclass(frozen=True)
class Option:
    flag: str | None = None  # by default, min_ratings is --min-ratings
    _: KW_ONLY
    help: str
    metavar: str | None = None
    min: int | None = None
    max: int | None = None


@dataclass(frozen=True, kw_only=True)
class Argument:
    help: str
    metavar: str = "FILE"
