"""The mathematics is a top-level package called `core`, and many projects have another of that name."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import ModuleType
from typing import cast

from stream_app.errors import PunditError

PACKAGES = Path(__file__).parents[1]  # the folder that holds ours


def find_own_core() -> ModuleSpec:
    ours = PathFinder.find_spec("core", [str(PACKAGES)])
    if ours and ours.origin and b"from core.pundit" in Path(ours.origin).read_bytes():
        return ours
    raise PunditError(
        f"Another package called core was installed over ours in {PACKAGES}, so only pundit.Client works. "
        "Install that one with pip install -e, and then reinstall pundit-stream."
    )


@contextmanager
def own_core() -> Iterator[None]:
    """Modules imported in this block get our `core`, and keep it. Then the name is the project's again."""
    ours = find_own_core()
    usual = sys.modules["core"].__spec__ if "core" in sys.modules else find_spec("core")
    if usual and usual.origin == ours.origin:
        yield
        return
    theirs = _take_out_core()
    try:
        sys.modules["core"] = module_from_spec(ours)
        cast(Loader, ours.loader).exec_module(sys.modules["core"])
        yield
    finally:
        _take_out_core()
        sys.modules.update(theirs)


def _take_out_core() -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == "core"}
