// The service's figures, as tiles.

import { link } from "../address.js";
import { element } from "../dom.js";
import { compact, spaced, sum, whole } from "../format.js";
import { reasonsOf } from "../health.js";

const REASONS_SHOWN = 2;

// Workers measure rate and lag. With none that can, those are unknown, not zero.
export function vitals({ status, health }) {
  const isMeasured = !health.isGreyed;
  const reasons = reasonsOf(status);
  const named = reasons.slice(0, REASONS_SHOWN).map(([reason, count]) => `${spaced(reason)} ${whole(count)}`);
  if (reasons.length > named.length) named.push(`and ${whole(reasons.length - named.length)} more`);
  const why = element("a", { href: link({ page: "service" }) }, named.join("\n"));
  return [
    ["rate", "Rate", isMeasured ? compact(status.rate) : "–", isMeasured ? "per second" : "unknown"],
    ["lag", "Lag", isMeasured ? compact(status.lag) : "–", isMeasured ? "to be read" : "unknown"],
    ["rejected", "Rejected", compact(sum(reasons.map(([, count]) => count))), reasons.length ? why : "records"],
  ];
}
