"""Annotations as a command line."""

from pathlib import Path
from typing import Annotated, Literal

import pytest
from click.testing import CliRunner

from stream_app.cli.command import Command
from stream_app.cli.main import app
from stream_app.cli.parameters import Argument, Option

DEFAULTS = {"files": None, "where": None, "n": 3, "sort": "id", "stay": None, "as_json": False}


def parsed(*words):
    values = {}

    def function(
        files: Annotated[list[Path] | None, Argument(help="")] = None,
        where: Annotated[list[str] | None, Option(help="")] = None,
        n: Annotated[int, Option("-n", min=1, help="")] = 3,
        sort: Annotated[Literal["id", "score"], Option(help="")] = "id",
        stay: Annotated[bool | None, Option(help="")] = None,
        as_json: Annotated[bool, Option(help="")] = False,
    ):
        values.update(files=files, where=where, n=n, sort=sort, stay=stay, as_json=as_json)

    result = CliRunner().invoke(Command("try", function), words, catch_exceptions=False)
    return result.stderr if result.exit_code == 2 else values


@pytest.mark.parametrize(
    ("line", "given"),
    [
        ("", {}),
        ("a --as-json - -- --b", {"files": [Path("a"), Path("-"), Path("--b")], "as_json": True}),
        ("--where -1,n/a --where=b", {"where": ["-1,n/a", "b"]}),
        ("-n7 --sort score --stay", {"n": 7, "sort": "score", "stay": True}),
        ("--no-stay", {"stay": False}),
    ],
)
def test_a_function_gets_the_types_that_it_names(line, given):
    assert parsed(*line.split()) == DEFAULTS | given


@pytest.mark.parametrize("line", ["-n 0", "-n x", "--sort size", "--no-as-json", "--where"])
def test_a_wrong_option_is_named(line):
    assert line.split()[0] in parsed(*line.split()).splitlines()[-1]


@pytest.mark.parametrize(
    ("line", "message"),
    [("rnak", "Did you mean 'rank'?"), ("rank", "Missing argument 'FILE...'"), ("plan", "Missing option '--budget'")],
)
def test_what_is_missing_or_misspelt_is_named(line, message):
    result = CliRunner().invoke(app, line)
    assert result.exit_code == 2
    assert message in result.stderr


def test_ctrl_c_gives_the_shells_status():
    def function():
        raise KeyboardInterrupt

    assert CliRunner().invoke(Command("try", function)).exit_code == 130
