import doctest
from pathlib import Path


def test_the_examples_run():
    page = Path(__file__).parents[2] / "docs/python.md"
    results = doctest.testfile(str(page), module_relative=False, optionflags=doctest.NORMALIZE_WHITESPACE)
    assert results.attempted
    assert not results.failed
