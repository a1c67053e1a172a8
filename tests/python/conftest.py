import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run_in_project(tmp_path):
    """Runs a script in a project that has a `core` package of its own, ahead of ours, and returns what it printed."""
    (tmp_path / "core").mkdir()
    (tmp_path / "core/__init__.py").write_text("OWNER = 'theirs'\n")
    (tmp_path / "core/board.py").write_text("OWNER = 'theirs'\n")

    def run(script, *arguments):
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [tmp_path, ROOT]))}
        command = [sys.executable, "-c", script, *arguments]
        result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    return run
