"""Settings as a caller gives them. No pundit.toml and no environment variable applies unasked."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stream_app.settings.load import read_tables

type Config = Mapping[str, Any] | str | os.PathLike[str]  # the tables of a pundit.toml, or the path of one


def tables_of(config: Config | None) -> dict[str, Any]:
    """A copy, which may be changed."""
    if config is None:
        return {}
    if isinstance(config, Mapping):
        return {name: tables_of(value) if isinstance(value, Mapping) else value for name, value in config.items()}
    return read_tables(Path(config))
