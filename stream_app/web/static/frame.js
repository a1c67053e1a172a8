// Draws what every page has: the badge, the tabs, and notices of trouble and of unusual ratings.

import { link } from "./address.js";
import { $, element, patch } from "./dom.js";
import { compact } from "./format.js";
import { alertNotice, openAlerts } from "./parts/alerts.js";

const TABS = { ranking: "Ranking", needs: "Needs", plan: "Plan", alerts: "Alerts", service: "Service" };

export function drawFrame(place, page, { status, health }) {
  document.body.classList.toggle("greyed", Boolean(health.isGreyed));
  const title = [place.item ?? place.search ?? (page !== "ranking" && TABS[page]), place.board, "Pundit Stream"];
  patch(document.querySelector("title"), title.filter(Boolean).join(" · "));
  $("state").dataset.level = health.level;
  patch($("state"), health.label);
  patch($("board-name"), place.board ?? "none");
  patch(
    $("tabs"),
    Object.keys(TABS).map((name) => tab(name, page, status)),
  );
  patch(
    $("banner"),
    health.findings.map((finding) => notice(finding, page)),
  );
  patch($("alert-notice"), !["alerts", "item"].includes(page) && alertNotice(status));
}

function tab(name, page, status) {
  const open = name === "alerts" ? openAlerts(status).length : 0;
  const count = open > 0 && element("span.mark", { "data-level": "warn" }, compact(open));
  const href = link({ page: name !== "ranking" && name });
  return element("a", { href, "aria-current": name === page && "page" }, TABS[name], count);
}

function notice(finding, page) {
  const more =
    finding.page && finding.page !== page && element("a", { href: link({ page: finding.page }) }, "What to do");
  return element("p.notice", { "data-level": finding.level }, finding.text, more && [" ", more]);
}
