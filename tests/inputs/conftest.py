import pytest

from tests.harness.registry import running_registry


@pytest.fixture
def registry():
    with running_registry() as server:
        yield server
