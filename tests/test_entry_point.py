import os
import re
import subprocess
import sys
from pathlib import Path

PUNDIT = [sys.executable, "-m", "stream_app"]


def test_a_command_runs_with_no_standard_output():
    assert subprocess.run([*PUNDIT, "--help"], preexec_fn=lambda: os.close(1)).returncode == 0


def test_help_imports_nothing_heavy():
    """It loads every command's module, so this holds for the start of each command too."""
    log = subprocess.run([sys.executable, "-X", "importtime", *PUNDIT[1:], "--help"], capture_output=True, text=True)
    imported = set(re.findall(r"\| +(\w+)$", log.stderr, re.MULTILINE))
    assert "click" in imported
    assert not imported & {"polars", "numpy", "scipy", "redis", "confluent_kafka", "aiokafka", "faust", "aiohttp"}


def test_the_demo_ends_with_no_standard_output(tmp_path):
    """It asks whether the output is a terminal."""
    (tmp_path / "ratings.csv").write_text("item,rating\nA,5\n")
    demo = subprocess.run([*PUNDIT, "demo", "ratings.csv"], cwd=tmp_path, preexec_fn=lambda: os.close(1))
    assert demo.returncode == 0


def test_the_version_is_the_changelogs_newest():
    newest = re.search(r"^## (.*)", (Path(__file__).parents[1] / "CHANGELOG.md").read_text(), re.MULTILINE)[1]
    assert subprocess.check_output([*PUNDIT, "--version"], text=True) == f"pundit {newest}\n"
