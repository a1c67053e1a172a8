"""The entry point. Commands import their machinery when they run, so that each starts quickly."""

import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from stream_app import __version__
from stream_app.errors import PunditError

# command: the module of this package that defines it, as a function of the same name
COMMANDS = {
    "demo": "service",
    "worker": "service",
    "dashboard": "watch",
    "send": "files",
    "rank": "files",
    "check": "files",
    "top": "boards",
    "item": "boards",
    "needs": "boards",
    "status": "boards",
    "alerts": "alerts",
    "explain": "explaining",
    "tail": "watch",
    "plan": "planning",
    "compare": "paper",
    "calibrate": "paper",
    "noise": "uncertainty",
    "evaluate": "uncertainty",
    "hide": "moderation",
    "show": "moderation",
    "erase-user": "moderation",
    "exclude": "exclusions",
    "include": "exclusions",
    "exclusions": "exclusions",
    "retire": "retiring",
    "dead-letters": "dead_letters",
    "audit": "backup",
    "export": "backup",
    "import": "backup",
    "migrate": "backup",
}


def build(wanted: str | None = None) -> typer.Typer:
    """The application, with the wanted command alone if there is such a one."""
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_pundit)
    for name in [wanted] if wanted in COMMANDS else COMMANDS:
        module = import_module(f"stream_app.cli.{COMMANDS[name]}")
        app.command(name)(getattr(module, "import_" if name == "import" else name.replace("-", "_")))
    return app


def _print_version(asked: bool) -> None:
    if asked:
        print(f"pundit {__version__}")
        raise typer.Exit


def _pundit(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Which items are really the best, and which need more ratings before anyone can tell?"""


def main() -> None:
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115  # a daemon may have none
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]  # ids and JSON need it, whatever the locale
    try:
        build(next(iter(sys.argv[1:]), None))(prog_name="pundit")
    except PunditError as error:
        from stream_app.output import printable

        print(
            "Error:",
            *map(printable, str(error).split("\n")),
            sep="\n  " if "\n" in str(error) else " ",
            file=sys.stderr,
        )
        sys.exit(error.exit_code)
