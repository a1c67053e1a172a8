"""The tutorial's commands, taken from its page and run in order."""

import os
import re
import shlex
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from stream_app.embedded.processes import Child

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "storefront"
BLOCKS = re.findall(r"(?ms)^```(\w+)\n(.*?)^```$", (ROOT / "docs" / "tutorial.md").read_text())
PROGRAMS = {"python": [sys.executable], "pundit": [sys.executable, "-m", "stream_app"]}


def words_of(line):
    program, *arguments = shlex.split(line)
    return [*PROGRAMS[program], *arguments]


def open_sandbox(stack, line):
    """Returns the environment of its shell."""
    environment = os.environ | {"SHELL": "sh", "PUNDIT_HTTP__ENABLED": "false"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    sandbox = stack.enter_context(subprocess.Popen(words_of(line), cwd=EXAMPLE, env=environment, **pipes))
    print("env | grep ^PUNDIT_; echo done", file=sandbox.stdin, flush=True)
    lines = iter(lambda: (sandbox.stdout.readline() or "done").strip(), "done")
    settings = dict(line.split("=", 1) for line in lines if line.startswith("PUNDIT_"))
    assert {"PUNDIT_KAFKA__BROKERS", "PUNDIT_REDIS__URL"} <= settings.keys()
    return os.environ | settings


def assert_comes_to_show(line, expected, environment):
    """The worker may need a moment."""
    deadline = time.monotonic() + 90
    while True:
        result = subprocess.run(words_of(line), cwd=EXAMPLE, env=environment, capture_output=True, text=True)
        if set(expected.splitlines()) <= set(result.stdout.splitlines()):
            return
        assert time.monotonic() < deadline, f"{line}\n{result.stdout}{result.stderr}"
        time.sleep(1)


def test_each_command_shows_what_the_page_says(tmp_path):
    (_, opening), *steps = [(kind, text) for kind, text in BLOCKS if kind in ("sh", "text", "html")]
    enter, sandbox = opening.splitlines()
    assert ROOT / enter.removeprefix("cd ") == EXAMPLE
    assert len(steps) > 10
    with ExitStack() as stack:
        environment = open_sandbox(stack, sandbox)
        for (kind, text), (next_kind, shown) in zip(steps, [*steps[1:], ("sh", "")], strict=True):
            if kind != "sh":
                continue
            if next_kind != "sh":
                assert_comes_to_show(text, shown, environment)
            elif text.endswith("&\n"):
                command = words_of(text.partition(">")[0])
                stack.callback(Child(command, tmp_path / "worker.log", cwd=EXAMPLE, env=environment).kill)
            else:
                for line in text.splitlines():
                    subprocess.run(words_of(line), cwd=EXAMPLE, env=environment, check=True)


def test_the_page_quotes_the_examples_files():
    files = "".join(path.read_text() for path in [EXAMPLE / "pundit.toml", *EXAMPLE.glob("*.jsonl")])
    quoted = [text for kind, text in BLOCKS if kind == "toml"]
    quoted += [line for kind, text in BLOCKS if kind == "json" for line in text.splitlines()]
    assert len(quoted) > 5
    assert [text for text in quoted if text not in files] == []
