import os
import subprocess
import sys

PUNDIT = [sys.executable, "-m", "stream_app"]


def test_a_command_runs_with_no_standard_output():
    assert subprocess.run([*PUNDIT, "--help"], preexec_fn=lambda: os.close(1)).returncode == 0
