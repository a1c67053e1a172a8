"""A real Redis or Valkey server on a free loopback port. Run as a module, it only finds or installs one."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Self

from stream_app.embedded.processes import Child, free_port, listening
from stream_app.errors import PunditError


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pundit-stream")


def find_redis() -> str:
    """The server on PATH, or else conda-forge's, which is installed into the user's cache on first use."""
    prefix = cache_folder() / "redis"
    cached = prefix / "bin" / "redis-server"
    if found := shutil.which("redis-server") or shutil.which("valkey-server") or shutil.which(cached):
        return found
    if conda := shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda"):
        print(f"Installing Redis from conda-forge into {prefix}", file=sys.stderr)
        command = [
            conda,
            "create",
            "-qy",
            "-p",
            str(prefix),
            "--override-channels",
            "-c",
            "conda-forge",
            "redis-server>=7",
        ]
        if subprocess.run(command, stdout=sys.stderr, check=False).returncode == 0:
            return str(cached)
    raise PunditError("No Redis server found. Install one: apt-get install redis-server, or brew install redis.")


class RedisServer:
    """Keeps its files in `folder`. `options` are further arguments of redis-server."""

    def __init__(self, folder: Path, *options: str) -> None:
        self.folder, self.port, self._options = folder, free_port(), options
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self) -> None:
        place = ["--bind", "127.0.0.1", "--port", str(self.port), "--dir", str(self.folder), "--save", ""]
        self.child = Child([find_redis(), *place, *self._options], self.folder / "Redis server.log")
        self.child.wait_until(lambda: listening(self.port))

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.child.kill()


if __name__ == "__main__":
    try:
        print(find_redis())
    except PunditError as error:
        sys.exit(str(error))
