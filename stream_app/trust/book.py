"""The service's alerts: one for each burst, however often it is found, and when to send an event about it."""

import secrets
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from stream_app.events import UnusualRatings
from stream_app.settings import Settings
from stream_app.store import alerts
from stream_app.store.alerts import StoredAlert
from stream_app.store.publisher import Draft
from stream_app.trust.alerts import iso

# An alert that has widened gets another event after this many seconds, and each later one after twice as many.
FIRST_PAUSE = 10
LONGEST_PAUSE = 900


class Pause(NamedTuple):
    ends: float
    seconds: float


class Book:
    def __init__(self, settings: Settings, stored: list[StoredAlert]) -> None:
        self._settings = settings
        topic = settings.kafka.alerts_topic
        self._by_item: dict[str, dict[str, StoredAlert]] = {}
        self._count = len(stored)
        for alert in stored:
            self._by_item.setdefault(alert.item, {})[alert.id] = alert
        self._ends = {alert.item: alert.end for alert in reversed(stored)}  # of each item's latest
        self._unsent = {alert.id: alert.item for alert in stored if topic and not alert.sent}
        self._pauses: dict[str, Pause] = {}

    def alerted_items(self, since: float) -> set[str]:
        """Those with an alert that reaches past this time."""
        self._ends = {item: end for item, end in self._ends.items() if end > since}
        return set(self._ends)

    def alert_like(self, found: StoredAlert) -> StoredAlert | None:
        """The latest that overlaps it and leans its way."""
        same = [
            alert
            for alert in self._by_item.get(found.item, {}).values()
            if alert.start < found.end
            and found.start < alert.end
            and (alert.mean > alert.usual_mean) == (found.mean > found.usual_mean)
        ]
        return max(same, key=lambda alert: alert.end, default=None)

    def put(self, draft: Draft, alert: StoredAlert) -> None:
        """A new alert, or a wider one with a known id."""
        self._store(draft, replace(alert, sent=not self._settings.kafka.alerts_topic))
        if self._count > alerts.KEPT:
            self._drop_oldest(draft)

    def send_due(self, draft: Draft, version: int, now: float) -> None:
        for alert_id, item in list(self._unsent.items()):
            pause = self._pauses.get(alert_id, Pause(now, FIRST_PAUSE / 2))
            if pause.ends <= now:
                seconds = min(2 * pause.seconds, LONGEST_PAUSE)
                self._pauses[alert_id] = Pause(now + seconds, seconds)
                alert = self._by_item[item][alert_id]
                self._store(draft, replace(alert, sent=True))
                draft.events("alerts", [(item.encode(), msgspec.json.encode(self._event(alert, version, now)))])

    def _store(self, draft: Draft, alert: StoredAlert) -> None:
        own = self._by_item.setdefault(alert.item, {})
        alerts.draft_alert(draft, alert, own.get(alert.id))
        self._count += alert.id not in own
        own[alert.id] = alert
        self._ends[alert.item] = max(each.end for each in own.values())
        if alert.sent:
            self._unsent.pop(alert.id, None)
        else:
            self._unsent[alert.id] = alert.item

    def _drop_oldest(self, draft: Draft) -> None:
        """A hundredth of them, so that this is seldom needed."""
        by_end = sorted((alert for own in self._by_item.values() for alert in own.values()), key=lambda a: a.end)
        for alert in by_end[: alerts.KEPT // 100 + 1]:
            alerts.drop_alert(draft, alert)
            self._count -= 1
            self._unsent.pop(alert.id, None)
            self._pauses.pop(alert.id, None)
            del self._by_item[alert.item][alert.id]
            if not self._by_item[alert.item]:
                del self._by_item[alert.item]

    def _event(self, alert: StoredAlert, version: int, now: float) -> UnusualRatings:
        return UnusualRatings(
            id=secrets.token_hex(16),
            namespace=self._settings.namespace,
            version=version,
            at=iso(now, "milliseconds"),
            alert=alert.id,
            item=alert.item,
            start=iso(alert.start),
            end=iso(alert.end),
            ratings=alert.ratings,
            mean=alert.mean,
            usual_mean=alert.usual_mean,
        )
