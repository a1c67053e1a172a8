"""From an annotated function to a Click command.

Typer does the same, but takes longer to start than `pundit rank` takes to read a million rows.
"""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Union, get_args, get_origin

import click

from stream_app.cli.parameters import Argument, Option

INTERRUPTED = 130  # the status that a shell gives a program that Ctrl-C has ended


class Command(click.Command):
    def __init__(self, name: str, function: Callable[..., None]) -> None:
        parameters = inspect.signature(function).parameters.values()
        super().__init__(name, callback=function, params=list(map(_for_click, parameters)), help=function.__doc__)

    def invoke(self, ctx: click.Context) -> None:
        # Click gives a tuple for what may be repeated.
        ctx.params |= {name: list(value) or None for name, value in ctx.params.items() if isinstance(value, tuple)}
        try:
            super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if arguments := [(each.name_shown, each.help) for each in self.params if isinstance(each, _Argument)]:
            with formatter.section("Arguments"):
                formatter.write_dl(arguments)
        super().format_options(ctx, formatter)


class _Argument(click.Argument):
    """Click's own has no help."""

    def __init__(self, name: str, described: Argument, **details: Any) -> None:
        super().__init__([name], **details)
        self.name_shown = described.metavar
        self.help = described.help

    def make_metavar(self, ctx: click.Context) -> str:
        shown = self.name_shown if self.required else f"[{self.name_shown}]"
        return shown if self.nargs == 1 else f"{shown}..."


def _for_click(parameter: inspect.Parameter) -> click.Parameter:
    kind, described = get_args(parameter.annotation)
    if get_origin(kind) is Union:  # with None, which stands for not given
        kind = get_args(kind)[0]
    if repeats := get_origin(kind) is list:
        (kind,) = get_args(kind)
    details = {"required": True} if parameter.default is parameter.empty else {"default": parameter.default}
    if isinstance(described, Argument):
        return _Argument(parameter.name, described, type=_type(kind), nargs=-1 if repeats else 1, **details)
    flag = described.flag or f"--{parameter.name.replace('_', '-')}"
    if kind is bool and parameter.default is not False:
        flag += f"/--no-{flag.removeprefix('--')}"
    return click.Option(
        [parameter.name, flag],
        type=_range(described) or _type(kind),
        is_flag=kind is bool or None,
        multiple=repeats,
        metavar=described.metavar,
        help=described.help,
        show_default=True,
        **details,
    )


def _type(kind: Any) -> Any:
    if get_origin(kind) is Literal:
        return click.Choice(get_args(kind))
    return click.Path(path_type=Path) if kind is Path else kind


def _range(option: Option) -> click.IntRange | None:
    return None if option.min is None and option.max is None else click.IntRange(option.min, option.max)
