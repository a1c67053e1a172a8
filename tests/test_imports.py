"""The layers: `core` stands alone, folders import in one order, one module knows Faust, and one package knows Redis."""

import ast
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
# Each may import only from those before it.
ORDER = [
    *("errors", "threads", "limits", "outcomes", "events", "series", "changes", "settings"),
    *("inputs", "kafka", "store", "ingest", "trust", "ranking", "web"),
    *("output", "logs", "studies", "service", "embedded", "cli", "__main__"),
]


def imported_by(package, depth=0):
    """Each module that the package imports, cut to that many dots, with the files that do."""
    found = {}
    for file in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            for name in [node.module] if isinstance(node, ast.ImportFrom) else names:
                found.setdefault(".".join(name.split(".")[: depth + 1]), set()).add(file.relative_to(ROOT).as_posix())
    return found


def test_core_imports_only_numpy_and_scipy():
    modules = imported_by("core").keys()
    assert modules - sys.stdlib_module_names == {"core", "numpy", "scipy"}
    assert not modules & {"time", "datetime", "os", "pathlib", "socket", "logging"}


def test_folders_import_in_one_order():
    def place(path):
        return ORDER.index(path.split("/")[1].removesuffix(".py"))

    ours = {name: files for name, files in imported_by("stream_app", depth=1).items() if name.startswith("stream_app.")}
    assert [
        (file, name) for name, files in ours.items() for file in files if place(file) < place(name.replace(".", "/"))
    ] == []


def test_the_store_and_the_inputs_share_only_the_table_of_changes():
    assert "stream_app.inputs" not in imported_by("stream_app/store", depth=1)


def test_only_commands_know_click():
    assert {Path(file).parent.name for file in imported_by("stream_app")["click"]} == {"cli"}


def test_one_module_knows_faust():
    modules = imported_by("stream_app")
    assert modules["faust"] == {"stream_app/ingest/consumer.py"}
    assert {Path(file).parent.name for file in modules["aiokafka"]} <= {"ingest", "kafka"}


def test_only_the_store_knows_redis():
    assert {Path(file).parts[1] for file in imported_by("stream_app")["redis"]} == {"store"}


def test_the_python_package_comes_last_and_adds_no_dependency():
    assert "pundit" not in imported_by("stream_app")
    assert imported_by("pundit").keys() - sys.stdlib_module_names <= {
        *("pundit", "stream_app", "msgspec", "numpy", "polars"),
        "pandas",  # only for a caller who gave a pandas frame
    }
