// Bursts of unusual ratings: as a notice on every page, as a mark in a row, and in full.

import { link } from "../address.js";
import { watch } from "../answers.js";
import { element } from "../dom.js";
import { figure, moment, plural, whole } from "../format.js";
import { command, hint, itemAndId, itemLink } from "./blocks.js";

const RECENT_MOST = 200;

export function watchAlerts(parameters) {
  const answer = watch("alerts", parameters, { seconds: 2 });
  return { alerts: [], ...answer, ...answer.data };
}

// Those of the last day, but for any that has been excluded.
export function openAlerts(status) {
  if (!status?.alerts) return [];
  return watchAlerts({ limit: RECENT_MOST })
    .alerts.slice(0, status.alerts)
    .filter((alert) => !alert.excluded);
}

const summary = (alert) =>
  `${plural(alert.ratings, "rating")} with a mean of ${figure(alert.mean)}, against its usual ${figure(alert.usual_mean)}`;

export function alertNotice(status) {
  const [latest, ...others] = openAlerts(status);
  if (!latest) return null;
  const count = `${whole(others.length)}${status.alerts > RECENT_MOST ? " or" : ""} more`;
  const more = others.length > 0 && [" ", element("a", { href: link({ page: "alerts" }) }, `See ${count}`)];
  const text = [element("b", {}, "Unusual ratings: "), itemLink(latest), ` got ${summary(latest)}.`, more];
  return element("p.notice", { "data-level": "warn" }, text);
}

export const alertMark = () => element("span.mark", { "data-level": "warn" }, "unusual ratings");

export function alertEntry(alert, { named }) {
  const action = alert.excluded
    ? hint(element("span.mark", { "data-level": "good" }, "excluded"), " These ratings no longer count.")
    : [hint("They still count. If you judge them to be fake, this command excludes them:"), command(alert.exclude)];
  return element(
    "li",
    {},
    named && element("h3", {}, itemAndId(alert)),
    element("p", {}, element("b", {}, summary(alert)), `, from ${moment(alert.from)} to ${moment(alert.to)}.`),
    action,
  );
}
