import json
import os
import pty
import subprocess
import sys

PROGRAM = r"""
import logging, warnings
from stream_app.logs import configure_logging
configure_logging()
logging.getLogger("faust.worker").info("chatter")
logging.getLogger("stream_app").info("item %s", "a\x1b[2J\nb")
logging.getLogger("faust").warning("trouble")
try:
    raise ValueError("\x07")
except ValueError:
    logging.getLogger("stream_app").exception("failed")
"""


def test_logs_are_json_lines_on_a_pipe():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, check=True)
    entries = [json.loads(line) for line in done.stderr.splitlines()]
    assert [(entry["level"], entry["message"]) for entry in entries] == [
        ("info", "item a\x1b[2J\nb"),
        ("warning", "trouble"),
        ("error", "failed"),
    ]
    assert "ValueError" in entries[2]["exception"]
    assert done.stdout == ""


def test_logs_on_a_terminal_are_readable_and_cannot_drive_it():
    screen, terminal = pty.openpty()
    subprocess.run([sys.executable, "-c", PROGRAM], stderr=terminal, check=True)
    with open(screen, "rb", buffering=0) as shown:
        lines = shown.read(10_000).decode().splitlines()
    os.close(terminal)
    assert lines[0].endswith(r" INFO    item a\x1b[2J\nb")
    assert lines[1].endswith(" WARNING trouble")
    assert lines[-1] == r"    ValueError: \x07"
