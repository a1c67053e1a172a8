"""The package as a user installs it, outside the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_from_a_clean_environment(tmp_path, source):
    subprocess.check_call([sys.executable, "-m", "venv", tmp_path / "venv"])
    pip, package = tmp_path / "venv/bin/pip", f"git+file://{ROOT}"
    if source == "wheel":
        subprocess.check_call([pip, "wheel", "-q", "--no-deps", "-w", tmp_path, package])
        (package,) = tmp_path.glob("*.whl")
    subprocess.check_call([pip, "install", "-q", "--no-compile", package])
    board = json.loads(subprocess.check_output([tmp_path / "venv/bin/pundit", "demo", "--json"], cwd=tmp_path))
    assert (len(board["top"]), board["ratings"] > 19_000) == (10, True)
