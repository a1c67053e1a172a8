"""The entry point. Commands import their machinery when they run, so that each starts quickly."""

import gc
import os
import sys
from importlib import import_module

import click

from stream_app import __version__
from stream_app.cli.command import Command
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


class _Commands(click.Group):
    """Only the command that is called is imported."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> Command:
        if cmd_name not in COMMANDS:
            from difflib import get_close_matches

            hints = [f" Did you mean {name!r}?" for name in get_close_matches(cmd_name, COMMANDS, 1)]
            ctx.fail(f"No such command {cmd_name!r}.{''.join(hints)}")
        module = import_module(f"stream_app.cli.{COMMANDS[cmd_name]}")
        return Command(cmd_name, getattr(module, "import_" if cmd_name == "import" else cmd_name.replace("-", "_")))


@click.group("pundit", cls=_Commands)
@click.version_option(__version__, message="pundit %(version)s", help="Show the version.")
def app() -> None:
    """Which items are really the best, and which need more ratings before anyone can tell?"""


def main() -> None:
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115  # a daemon may have none
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]  # ids and JSON need it, whatever the locale
    gc.set_threshold(50_000)  # imports and batches make many objects, and few cycles
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # else NumPy's idle threads spin, from its import on
    try:
        app(prog_name="pundit")
    except PunditError as error:
        from stream_app.output import printable

        print(
            "Error:",
            *map(printable, str(error).split("\n")),
            sep="\n  " if "\n" in str(error) else " ",
            file=sys.stderr,
        )
        sys.exit(error.exit_code)
    finally:
        gc.freeze()  # spares the exit a search of every library's objects for cycles
