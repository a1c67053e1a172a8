"""Which of a board's items are asked for ratings, and what consumers have yet to be told."""

import math
import secrets
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_app.events import ClosingReason, ItemNeedsMoreRatings, RatingRequestClosed
from stream_app.ranking.board import ItemBoard, timestamp
from stream_app.ranking.items import Slots
from stream_app.store.publisher import Asked, Draft

PRIOR_RATINGS = 5  # imagined mid-scale ratings, so that one five-star rating is not the best prospect

STATE = np.dtype(
    [
        ("missing", np.int64),  # as readers see it; 0 with no open request
        ("asked_missing", np.int64),  # as consumers last heard it
        ("asked_at", np.uint32),
        ("stale", bool),  # consumers may believe anything, so tell them either way
    ]
)


class Requests:
    """Works in passes: `review` queues the items whose state is out of date, and `write` drafts a few at a time."""

    def __init__(self, board: ItemBoard, namespace: str) -> None:
        self.board, self.namespace = board, namespace
        self.queue: Slots = np.zeros(0, np.int64)
        self.urgent = 0  # how many at its head open or close a request
        self.review_at = math.inf  # when the next pass is due, in Unix seconds. A refresh calls for the first.
        self.priorities: NDArray[np.float64] | None = None
        self._state = np.zeros(0, STATE)
        self._displaced = np.zeros(0, bool)

    def restore(self, page: Mapping[str, tuple[int, Asked]]) -> None:
        """Take over requests that an earlier ranker left open."""
        slots = self.board.slots_of(list(page))
        required = self.board.required
        self._grown()[slots] = [(now, a.missing, a.at, a.required != required) for now, a in page.values()]

    def restate(self) -> None:
        if self.board.ranking.requests:
            self._grown()["stale"] = True

    @property
    def settled(self) -> bool:
        """Whether consumers have been told all."""
        return self.review_at > 0 and not len(self.queue)

    def review(self, now: float) -> None:
        board = self.board
        if not board.asks and not len(self._state):  # it never has, so it need keep nothing for each item
            self.review_at = math.inf
            return
        state = self._grown()
        short = board.shown & (board.engine.totals < board.required) & board.asks
        self._displaced = self._past_cap(short)
        missing = (board.required - board.engine.totals) * (short & ~self._displaced)
        moved = np.flatnonzero((missing > 0) & (missing != state["asked_missing"]))
        remind_at = state["asked_at"][moved] + float(board.ranking.remind_after)
        due = state["stale"] | (missing != state["missing"])
        due[moved[remind_at <= now]] = True
        self.review_at = float(remind_at[remind_at > now].min(initial=math.inf))
        # Closures go first, so that a cap holds at every moment; then new requests; then mere updates, from where
        # the last pass left off, so that each has its turn.
        slots = np.flatnonzero(due)
        slots = np.roll(slots, -int(np.searchsorted(slots, self.queue[0] if len(self.queue) else 0)))
        news = state["stale"][slots] | (state["missing"][slots] == 0)
        urgency = np.where(missing[slots] == 0, 0, np.where(news, 1, 2)).astype(np.int8)
        self.queue, self.urgent = slots[np.argsort(urgency, kind="stable")], int(np.count_nonzero(urgency < 2))

    def write(self, draft: Draft, most: int, version: int, now: float) -> None:
        slots, self.queue = self.queue[:most], self.queue[most:]
        self.urgent = max(self.urgent - most, 0)
        board, was = self.board, self._state[slots]
        short = np.maximum(board.required - board.engine.totals[slots], 0)
        missing = short * (board.present[slots] & ~board.hidden[slots] & ~self._displaced[slots] & board.asks)
        reminded = (missing != was["asked_missing"]) & (now >= was["asked_at"] + float(board.ranking.remind_after))
        ask = (missing > 0) & (was["stale"] | (was["missing"] == 0) | reminded)
        close = (missing == 0) & (was["stale"] | (was["missing"] > 0))
        rescore = (missing > 0) & (missing != was["missing"])

        was["missing"], was["stale"] = missing, False
        was["asked_missing"][ask], was["asked_at"][ask] = missing[ask], math.ceil(now)
        self._state[slots] = was

        scores = dict(zip(self._ids(slots[rescore]), missing[rescore].tolist(), strict=True))
        asked = (Asked(math.ceil(now), number, board.required) for number in missing[ask].tolist())
        draft.requests(
            board.name, scores, dict(zip(self._ids(slots[ask]), asked, strict=True)), self._ids(slots[close])
        )
        draft.events("requests", self._events(slots[ask | close], close[ask | close], version))

    def _past_cap(self, short: NDArray[np.bool_]) -> NDArray[np.bool_]:
        cap, displaced = self.board.ranking.max_requests, np.zeros_like(short)
        if cap is not None:
            displaced[:] = True
            slots = np.flatnonzero(short)
            # On a tie an open request stays, so that nothing is displaced without cause.
            worth = self._prospects(slots) * (1 + 1e-9 * (self._state["missing"][slots] > 0))
            displaced[slots[np.argpartition(-worth, cap)[:cap]] if len(slots) > cap else slots] = False
        return displaced

    def _prospects(self, slots: Slots) -> NDArray[np.float64]:
        if self.board.ranking.model == "confidence":
            return self.board.engine.priorities()[slots] + 1e-300
        counts = self.board.engine.counts[slots]
        heights = np.linspace(0, 1, counts.shape[1])
        return np.asarray((counts @ heights + PRIOR_RATINGS / 2) / (counts.sum(axis=1) + PRIOR_RATINGS))

    def _events(self, slots: Slots, closing: NDArray[np.bool_], version: int) -> list[tuple[bytes, bytes]]:
        board, encode = self.board, msgspec.json.encode
        series, at, events = secrets.token_hex(12), timestamp(), []
        for slot, ratings, closed in zip(
            slots.tolist(), board.ratings_of(slots).tolist(), closing.tolist(), strict=True
        ):
            item, missing = board.ids[slot], max(board.required - ratings, 0)
            fields: tuple[Any, ...] = (f"{series}-{slot}", self.namespace, board.name, version, at, item, ratings)
            fields += (board.required, missing, board.ranking.epsilon, board.c, self._priority(slot))
            event = RatingRequestClosed(*fields, reason=self._reason(slot)) if closed else ItemNeedsMoreRatings(*fields)
            events.append((encode((board.name, item)), encode(event)))
        return events

    def _priority(self, slot: int) -> float | msgspec.UnsetType:
        if self.priorities is None:
            return msgspec.UNSET
        return float(self.priorities[slot]) if slot < len(self.priorities) else 0.0

    def _reason(self, slot: int) -> ClosingReason:
        board = self.board
        if not board.present[slot] or not board.asks:
            return "removed"
        if board.hidden[slot]:
            return "hidden"
        return "enough" if board.engine.totals[slot] >= board.required else "displaced"

    def _ids(self, slots: Slots) -> list[str]:
        return [self.board.ids[slot] for slot in slots.tolist()]

    def _grown(self) -> NDArray[np.void]:
        if (new := len(self.board.ids) - len(self._state)) > 0:
            self._state = np.append(self._state, np.zeros(new, STATE))
        return self._state
