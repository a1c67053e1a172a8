// Every burst of unusual ratings that is kept, on whatever board.

import { element } from "../dom.js";
import { alertEntry, watchAlerts } from "../parts/alerts.js";
import { card, empty, excuse, hint, pager } from "../parts/blocks.js";

const PAGE_ROWS = 10;

export function alertsPage({ offset }) {
  const answer = watchAlerts({ offset, limit: PAGE_ROWS });
  if (answer.waiting) return null;
  const { alerts, total } = answer;
  return card(
    "alerts",
    "Unusual ratings",
    hint("Bursts that are unlike an item's past, on any board, latest first. An alert changes no count by itself."),
    !answer.data && excuse(answer),
    total === 0 && empty("No unusual ratings have been seen."),
    total > 0 &&
      element(
        "ul.alerts",
        {},
        alerts.map((alert) => alertEntry(alert, { named: true })),
      ),
    total > 0 && pager({ offset, total, size: PAGE_ROWS }, (to) => ({ page: "alerts", offset: to })),
  );
}
