import json

import pytest
from click.testing import CliRunner

from stream_app.cli.main import app


@pytest.fixture
def pundit(tmp_path, monkeypatch):
    """Runs a command in an empty folder. Returns its document under --json, else its result. Errors are raised."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if "--json" in line else result

    return run


@pytest.fixture
def write(tmp_path):
    def write_rows(name, header, rows):
        (tmp_path / name).write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")

    return write_rows
