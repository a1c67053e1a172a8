"""The layers: `core` stands alone, one module knows Faust, and one package knows Redis."""

import ast
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def imported_by(package):
    """Each top-level module that the package imports, with the files that do."""
    found = {}
    for file in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            for name in [node.module] if isinstance(node, ast.ImportFrom) else names:
                found.setdefault(name.partition(".")[0], set()).add(file.relative_to(ROOT).as_posix())
    return found


def test_core_imports_only_numpy_and_scipy():
    modules = imported_by("core").keys()
    assert modules - sys.stdlib_module_names == {"core", "numpy", "scipy"}
    assert not modules & {"time", "datetime", "os", "pathlib", "socket", "logging"}


def test_one_module_knows_faust():
    modules = imported_by("stream_app")
    assert modules["faust"] == {"stream_app/ingest/consumer.py"}
    assert {Path(file).parent.name for file in modules["aiokafka"]} <= {"ingest", "kafka"}


def test_only_the_store_knows_redis():
    assert {Path(file).parent.name for file in imported_by("stream_app")["redis"]} == {"store"}
