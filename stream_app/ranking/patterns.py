"""Board names given as a glob, such as `genre:*`."""

from collections.abc import Iterable
from fnmatch import fnmatchcase


def matching_boards(pattern: str, boards: Iterable[str]) -> list[str]:
    """The board of that name, or else those that it matches as a glob."""
    names = sorted(boards)
    return [pattern] if pattern in names else [name for name in names if fnmatchcase(name, pattern)]
