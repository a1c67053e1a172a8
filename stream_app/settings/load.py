"""Settings from a TOML file, under the environment, under flags."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from stream_app.errors import BadInput
from stream_app.settings.sections import Settings

DEFAULT_FILE = Path("pundit.toml")
PREFIX = "PUNDIT_"


def load_settings(file: Path | None = None, flags: Mapping[str, object] | None = None) -> Settings:
    """Read the settings. `flags` maps dotted names, such as `ranking.k`, to values; None means not given."""
    tree = read_tables(file or DEFAULT_FILE) if file or DEFAULT_FILE.exists() else {}
    for name, value in _environment():
        _assign(tree, name, value)
    return settings_from(tree, flags)


def settings_from(tree: dict[str, Any], flags: Mapping[str, object] | None = None) -> Settings:
    """From these tables and flags alone. The flags are written into the tables."""
    given = [(name, value) for name, value in (flags or {}).items() if value is not None]
    for name, value in given:
        _assign(tree, name, value)
    try:
        settings = msgspec.convert(tree, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise BadInput(_explain(str(error))) from None
    flagged = {name for name, _ in given}  # a flag overrides the boards' own tables too
    boards = {
        p: {k: v for k, v in table.items() if f"ranking.{k}" not in flagged} for p, table in settings.boards.items()
    }
    return msgspec.structs.replace(settings, boards=boards)


def environment_for(settings: Settings) -> dict[str, str]:
    """This process's environment, changed so that a child reads exactly these settings."""
    others = {variable: text for variable, text in os.environ.items() if not variable.startswith(PREFIX)}
    return others | {
        PREFIX + name.upper(): value if isinstance(value, str) else msgspec.json.encode(value).decode()
        for name, value in msgspec.structs.asdict(settings).items()
    }


def read_tables(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise BadInput(f"Cannot read the settings file {file}: {error.strerror}. Check --config.") from None
    except ValueError as error:
        raise BadInput(f"{file} is not valid TOML in UTF-8: {error}") from None


def _environment() -> Iterator[tuple[str, object]]:
    for variable, text in os.environ.items():
        name = variable.removeprefix(PREFIX).lower().replace("__", ".")
        # Kubernetes adds PUNDIT_PORT and the like for a service called pundit: those are not settings.
        if variable.startswith(PREFIX) and ("." in name or name in Settings.__struct_fields__):
            try:
                yield name, msgspec.json.decode(text) if text[:1] in ("[", "{") and not _is_text(name) else text
            except msgspec.DecodeError as error:
                raise BadInput(f"{variable} must hold a JSON list or object: {error}") from None


def _is_text(name: str) -> bool:
    return isinstance(_default(name), str | None)


def _default(name: str) -> object:
    value: object = Settings()
    for part in filter(None, name.split(".")):
        value = getattr(value, part, ())
    return value


def _assign(tree: dict[str, Any], name: str, value: object) -> None:
    *tables, key = name.split(".")
    for table in tables:
        tree = tree.setdefault(table, {})
        if not isinstance(tree, dict):
            raise BadInput(f"Bad setting {name}: {table} must be a table of settings.")
    tree[key] = value


def _explain(problem: str) -> str:
    """Reword msgspec's message. It never holds a free-text value, so no secret is shown."""
    message, _, path = problem.partition(" - at `$.")
    name = path.rstrip("`")
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", message):
        known = ", ".join(getattr(_default(name), "__struct_fields__", ()))
        return f"Unknown setting {f'{name}.{unknown[1]}'.lstrip('.')}." + (f" Choose from: {known}." if known else "")
    if message.startswith("Invalid enum value"):
        table, _, key = name.rpartition(".")
        choices = getattr(getattr(type(_default(table)), "__annotations__", {}).get(key), "__args__", ())
        message += f"; choose from: {', '.join(map(str, choices))}" if choices else ""
    return f"Bad setting {name}".rstrip() + f": {message}."
