// Draws the service's state: the figures, and a banner whenever the board may be out of date.

import { $, compact, plural, setText, span, whole } from "./dom.js";

const BEHIND_SECONDS = 10;

export function drawHealth({ status, page, failure, now }) {
  const [level, label, warning] = failure ? judgeFailure(failure, status) : judge(status);
  document.body.dataset.level = level;
  setText("state", label);
  setText("banner", warning ?? "");
  $("banner").hidden = !warning;
  if (status) drawFigures(status, !failure && status.workers.length > 0);
  setText("ratings", page ? compact(page.ratings) : "–");
  setText("ratings-note", page ? `${compact(page.ranked)} of ${compact(page.items)} items ranked` : "");
  setText("age", page ? span(now - Date.parse(page.at) / 1000) : "–");
  setText("age-note", level === "good" ? "since its last refresh" : "may be out of date");
}

function judgeFailure(failure, status) {
  const kept = status ? " What you see is the last data read." : "";
  if (failure.status === 401) return ["bad", "Locked", "This service needs its token."];
  if (failure.status === 503) return ["bad", "Redis is down", failure.message + kept];
  if (failure.status) return ["bad", "Refused", failure.message + kept];
  return ["bad", "Offline", `The server does not answer.${kept}`];
}

function judge({ workers, ranker, lag, rate }) {
  const troubled = workers.find((worker) => worker.problem);
  if (!workers.length) return ["bad", "Stale", "No worker is running, so new ratings are not being read."];
  if (!ranker) return ["bad", "Stale", "No worker is ranking, so the board is not being refreshed."];
  if (ranker.state !== "live") return ["warn", "Catching up", `The ranker is ${ranker.state}. The board follows after.`];
  if (troubled) return ["warn", "Degraded", `${troubled.name}: ${troubled.problem}`];
  if (lag > Math.max(1000, BEHIND_SECONDS * rate)) return ["warn", "Behind", `${whole(lag)} records wait to be read.`];
  return ["good", "Live"];
}

// Workers measure rate and lag: with none to report, those are unknown, not zero.
function drawFigures(status, measured) {
  const reasons = Object.entries(status.rejected).filter(([, count]) => count).sort((a, b) => b[1] - a[1]);
  setText("rate", measured ? compact(status.rate) : "–");
  setText("lag", measured ? compact(status.lag) : "–");
  setText("lag-note", measured ? `on ${plural(status.workers.length, "worker")}` : "unknown");
  setText("rejected", compact(reasons.reduce((sum, [, count]) => sum + count, 0)));
  setText("rejected-note", reasons.map(([reason]) => reason.replaceAll("_", " ")).join(", ") || "records");
  $("rejected-note").title = reasons.map(([reason, count]) => `${reason}: ${whole(count)}`).join("\n");
}
