"""The options of `pundit rank` as Python's keywords. The command's own classes define them."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import fields
from datetime import date, timedelta
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

from stream_app.cli.file_options import FileOptions, joined
from stream_app.cli.options import RankingOptions
from stream_app.cli.view_options import ViewOptions

GROUPS = (FileOptions, ViewOptions, RankingOptions)
# Each keyword's type on the command line, where None stands for not given
TYPES = {name: (get_args(hint) or [hint])[0] for group in GROUPS for name, hint in get_type_hints(group).items()}

# A flag in a message, with any value that it suggests: quoted, a number or a scale, or a placeholder in capitals
FLAG = re.compile(
    r"""(?<![\w-])--(?P<name>[a-z]+(?:-[a-z]+)*)"""
    r"""(?: (?:(?P<value>"[^"]*"|'[^']*'|-?[\d:.]*\d(?![\w:]))|[A-Z]{4,}(?:,NAME,\.\.\.)?))?"""
)


def require_known(keywords: Iterable[str]) -> None:
    for name in keywords:
        if name not in TYPES:
            close = get_close_matches(name, TYPES, 1)
            hint = f"Did you mean {close[0]!r}?" if close else f"It takes {', '.join(TYPES)}."
            raise TypeError(f"rank() got an unexpected keyword argument {name!r}. {hint}")


def options_from[Group: (FileOptions, ViewOptions, RankingOptions)](
    group: type[Group], keywords: Mapping[str, Any]
) -> Group:
    given = [field.name for field in fields(group) if keywords.get(field.name) is not None]
    return group(**{name: _as_option(name, keywords[name]) for name in given})


def _as_option(name: str, value: Any) -> Any:
    """As the command line would give it."""
    kind = TYPES[name]
    if kind == list[Path] or kind is bool:
        return value
    if get_origin(kind) is list:  # an option that may be repeated
        if isinstance(value, Mapping):
            return [f"{key}={each if name == 'catalog_split' else _text(each)}" for key, each in value.items()]
        return list(map(str, value if _is_several(value) else [value]))
    if kind is not str:
        return value.item() if hasattr(value, "item") else value  # NumPy's numbers
    if name == "scale" and _is_several(value):
        return ":".join(map(str, value))
    if isinstance(value, Mapping):
        return joined(f"{_word(key)}={each}" for key, each in value.items())
    return value if isinstance(value, str) else _text(value)


def _is_several(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _text(value: Any) -> str:
    return joined(map(_word, value if _is_several(value) else [value]))


def _word(value: object) -> str:
    match value:
        case None:
            return ""
        case float() if math.isnan(value):
            return ""
        case timedelta():
            return f"{round(value.total_seconds())}s"
        case date():
            return value.isoformat()
    return str(value)


def reworded(message: str) -> str:
    """With keywords in place of the command's flags.

    >>> reworded('Check --review-id. --scale 0.5:5:0.5 fits. Or give --id "", or go on with --skip-bad.')
    'Check `review_id`. scale="0.5:5:0.5" fits. Or give id="", or go on with skip_bad=True.'
    """

    def keyword(flag: re.Match[str]) -> str:
        name = flag["name"].replace("-", "_")
        if name not in (*TYPES, "board"):
            return flag[0]
        if flag["value"]:
            return f'{name}="{flag["value"].strip("\"'")}"'
        return f"{name}=True" if TYPES.get(name) is bool else f"`{name}`"

    return FLAG.sub(keyword, message.replace("See --help.", "See help(pundit.rank)."))
