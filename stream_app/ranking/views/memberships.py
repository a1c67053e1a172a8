"""From an item to the boards that its ratings name, so that a change of the catalogue need not search every board."""

import numpy as np

from core.arrays import widened
from stream_app.ranking.items import Numbers

END = 0  # of a chain, so entries are numbered from 1


class Memberships:
    """Each item has a chain of entries, one for each board that it has ever been on."""

    def __init__(self) -> None:
        self._names: list[str] = []  # by the board's number
        self._numbers: dict[str, int] = {}
        self._known: dict[str, int] = {}  # how many of each board's items have an entry
        self._entries = END + 1
        # With room to grow:
        self._latest = np.zeros(0, np.int32)  # by item number
        self._earlier = np.zeros(0, np.int32)  # by entry, like the next
        self._board = np.zeros(0, np.int32)

    def extend(self, board: str, items: Numbers) -> None:
        """`items` are all that the board has had, each once, with those of the last call first."""
        if board not in self._numbers:
            self._numbers[board] = len(self._names)
            self._names.append(board)
        new = items[self._known.get(board, 0) :]
        self._known[board] = len(items)
        entries = np.arange(self._entries, self._entries + len(new))
        self._entries += len(new)
        self._latest = widened(self._latest, int(new.max(initial=0)) + 1)
        self._earlier = widened(self._earlier, self._entries)
        self._board = widened(self._board, self._entries)
        self._earlier[entries] = self._latest[new]
        self._board[entries] = self._numbers[board]
        self._latest[new] = entries

    def boards_of(self, items: Numbers) -> set[str]:
        """Those that any of the items has been on."""
        boards: set[int] = set()
        entries = self._latest[items[items < len(self._latest)]]
        while len(entries := entries[entries != END]):
            boards.update(self._board[entries].tolist())
            entries = self._earlier[entries]
        return {self._names[number] for number in boards}
