"""One board in the ranker: the changes it has heard of, and what it last published."""

import secrets
import time
from collections.abc import Callable, Sequence

import msgspec
import numpy as np

from stream_app.events import Move, RankingChanged, Snapshot
from stream_app.ranking.board import ItemBoard, timestamp
from stream_app.ranking.debounce import Debounce
from stream_app.ranking.items import ABSENT, Items, Numbers
from stream_app.ranking.packer import Packer
from stream_app.ranking.requests import Requests
from stream_app.ranking.views.view import Rows, View, changed_rows
from stream_app.ranking.views.views import Views
from stream_app.settings import Settings
from stream_app.store.keys import ControlKeys
from stream_app.store.publisher import Draft
from stream_app.store.rank_history import RankHistory
from stream_app.store.recent_moves import draft_moves
from stream_app.store.status import WholeHeader
from stream_app.store.whole_format import Packed


class LiveBoard:
    def __init__(self, name: str, settings: Settings, items: Items | None = None, *, by_catalog: bool = False) -> None:
        self.board = ItemBoard(name, settings, items, by_catalog=by_catalog)
        self.requests = Requests(self.board, settings.namespace)
        self.debounce = Debounce(self.board.ranking.debounce, self.board.ranking.max_wait)
        self.packer = Packer(self.board, ControlKeys(settings.namespace).ranking + name)
        self.depth = max(self.board.ranking.depth, self.board.ranking.n)
        self.view: View | None = None  # None once the board is gone
        self.published: Snapshot | None = None
        self.whole_header: WholeHeader | None = None
        self.announced: list[str] | None = []  # None when consumers may believe anything
        self._namespace = settings.namespace
        self.history = RankHistory(settings, name)
        self._plan: dict[str, float] | None = None
        self._withdrawn: dict[str, int] = {}  # hidden items that the whole ranking has, with `_freezes` at the time
        self._published_withdrawn: list[str] = []
        self._freezes = 0
        self._replaced_key: str | None = None  # of the last whole ranking but one, which is about to expire

    def set_hidden(self, numbers: Numbers) -> bool:
        """Follow a change in whether these items are hidden. Returns whether the board has any of them."""
        board = self.board
        slots = board.index.find(numbers)
        for slot, hidden in zip(slots.tolist(), board.items.hidden[numbers].tolist(), strict=True):
            if slot != ABSENT:
                board.set_hidden(slot, hidden)
                if hidden:
                    self._withdrawn[board.ids[slot]] = self._freezes
                else:
                    self._withdrawn.pop(board.ids[slot], None)
        return bool((slots != ABSENT).any())

    def freeze(self) -> Callable[[], Packed]:
        """The work of packing the next whole ranking."""
        self._freezes += 1
        return self.packer.freeze()

    def attach(self, view: View | None) -> None:
        """The board's view may be another than before, or none if the board is gone."""
        if view is not self.view:
            slots = np.flatnonzero(self.board.present)
            if view:
                view.note(self.board.index.numbers_at(slots))
            else:
                self.board.remove(slots)
            self.view = view

    def take(self, rows: Rows) -> None:
        board = self.board
        numbers = rows.numbers[rows.present]
        slots = board.slots_by_number(numbers)
        for slot in slots[board.items.hidden[numbers]].tolist():
            board.set_hidden(slot, True)
        board.put(slots, rows.counts[rows.present])
        if len(numbers) < len(rows.numbers):
            absent = board.index.find(rows.numbers[~rows.present])
            board.remove(absent[absent != ABSENT])

    def refresh(self, draft: Draft, snapshot: Snapshot, version: int) -> None:
        """Draft whatever differs from what was published."""
        snapshot.version = version
        self.requests.review_at = 0
        ranking = self.board.ranking
        order, last = [row.item for row in snapshot.top], self.published
        news = order[: ranking.n] != self.announced
        withdrew = list(self._withdrawn) != self._published_withdrawn
        if withdrew:
            self._published_withdrawn = list(self._withdrawn)
            draft.withdrawn(snapshot.board, self._published_withdrawn)
        if news or withdrew or not last or msgspec.structs.replace(last, version=version, at=snapshot.at) != snapshot:
            draft.snapshot(snapshot, reordered=not last or order != [row.item for row in last.top])
            self.published = snapshot
        self.history.record(draft, snapshot, time.time())
        if news:
            event = self._event(snapshot)
            draft.announcement(snapshot.board, order[: ranking.n], msgspec.json.encode(event))
            draft_moves(draft, event)
            self.announced = order[: ranking.n]
        if (plan := self._planned()) != self._plan:
            draft.plan(snapshot.board, plan)
            self._plan = plan

    def replace_whole(self, draft: Draft, header: WholeHeader, version: int) -> None:
        """Draft the change to the whole ranking that is staged."""
        last = self.whole_header
        self._replaced_key = last.key if last and last.key != header.key else None
        draft.whole_ranking(self.board.name, header, self._replaced_key)
        self.whole_header = header
        self._withdrawn = {item: freezes for item, freezes in self._withdrawn.items() if freezes == self._freezes}
        self._published_withdrawn = [item for item in self._published_withdrawn if item in self._withdrawn]
        draft.withdrawn(self.board.name, self._published_withdrawn)
        # Pages past the snapshot's rows change with it, and all pages of one version must come from one ranking.
        if self.published and self.published.ranked > len(self.published.top):
            self.published = msgspec.structs.replace(self.published, version=version, at=timestamp())
            draft.snapshot(self.published, reordered=False)

    def free_replaced(self, draft: Draft) -> None:
        if self._replaced_key:
            draft.free(self._replaced_key)
            self._replaced_key = None

    def _event(self, snapshot: Snapshot) -> RankingChanged:
        top = snapshot.top[: snapshot.n]
        return RankingChanged(
            id=secrets.token_hex(16),
            namespace=self._namespace,
            board=snapshot.board,
            version=snapshot.version,
            at=snapshot.at,
            model=snapshot.model,
            k=snapshot.k,
            top=top,
            changes=moves(self.announced or [], [row.item for row in top]),
        )

    def _planned(self) -> dict[str, float]:
        """On a confidence board, the items where one more rating is worth most."""
        board, depth = self.board, self.board.ranking.depth
        if board.ranking.model != "confidence":
            return {}
        self.requests.priorities = worth = board.engine.priorities()
        slots = np.flatnonzero(board.shown)
        best = slots[np.argpartition(-worth[slots], depth)[:depth]] if len(slots) > depth else slots
        return {board.ids[slot]: float(worth[slot]) for slot in best.tolist()}


def follow_views(boards: Sequence[LiveBoard], views: Views) -> None:
    """Each board takes what has changed in its view."""
    for live in boards:
        live.attach(views.get(live.board.name))
    by_view = {live.view: live for live in boards if live.view}
    for view, rows in changed_rows(by_view).items():
        by_view[view].take(rows)


def moves(before: Sequence[str], after: Sequence[str]) -> list[Move]:
    """Items whose rank differs: those in the new list, in its order, then those that left."""
    old, new = ({item: rank for rank, item in enumerate(items, 1)} for items in (before, after))
    return [Move(item, old.get(item), new.get(item)) for item in new | old if old.get(item) != new.get(item)]
