"""Child processes that end with their parent."""

import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from stream_app.errors import PunditError

STOP_SECONDS = 12

# Runs beside a child and ends it once our end of the pipe closes, which the system does even after kill -9.
GUARD = "import os, sys; sys.stdin.read() or os.kill(int(sys.argv[1]), 9)"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Child:
    """A process in a session of its own, so that Ctrl-C reaches only us and we stop things in order."""

    def __init__(self, command: Sequence[str | Path], log: Path, **options: Any) -> None:
        self.name, self.log = log.stem, log
        with log.open("ab") as output:
            streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            self.process = subprocess.Popen(command, start_new_session=True, **streams | options)
        guard = [sys.executable, "-I", "-S", "-c", GUARD, str(self.process.pid)]
        self._guard = subprocess.Popen(guard, stdin=subprocess.PIPE, start_new_session=True)

    def require_alive(self) -> None:
        if self.process.poll() is not None:
            last_lines = "\n".join(self.log.read_text(errors="replace").splitlines()[-8:])
            raise PunditError(f"The {self.name} ended with status {self.process.returncode}:\n{last_lines}")

    def wait_until(self, ready: Callable[[], object], seconds: float = 60) -> None:
        deadline = time.monotonic() + seconds
        while not ready():
            self.require_alive()
            if time.monotonic() > deadline:
                raise PunditError(f"The {self.name} was not ready within {seconds:g} s.")
            time.sleep(0.02)

    def stop(self) -> int:
        """Ask it to end, then make it. Returns its exit status."""
        self.process.terminate()
        try:
            self.process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            pass
        finally:
            self.kill()
        return int(self.process.returncode)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        if self._guard.poll() is None:
            self._guard.communicate(b"stand down")
