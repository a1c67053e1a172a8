// Judges the service's state. Every finding is shown, so that none hides another, and the badge has the worst.

import { plural, spaced, sum, whole } from "./format.js";

const BEHIND_SECONDS = 10;
const FLOOD = { least: 10, share: 0.05, whateverTheShare: 1000 }; // of a minute's rejects
const LIVE = { level: "good", label: "Live" };

const bad = (label, text) => ({ level: "bad", label, text });
const warn = (label, text) => ({ level: "warn", label, text });

// `failure` is that of reading the status, and `outage` that of any other read.
// In the result, `isCurrent` says whether the boards can be taken to show all that was sent.
export function judge(status, failure, outage) {
  if (!failure && outage?.status === 0) return judge(status, outage);
  if (!status && !failure) return { level: "", label: "Connecting", findings: [], isCurrent: false };
  const outages = failure ? [ofFailure(failure, status)] : [...ofWorkers(status)];
  if (outage && !failure) outages.push(warn("Degraded", `Part of this page cannot be read. ${outage.message}`));
  const findings = [...outages, ...(failure ? [] : ofRejects(status))];
  findings.sort((a, b) => (b.level === "bad") - (a.level === "bad"));
  const isGreyed = outages.some(({ level }) => level === "bad");
  return { ...(findings[0] ?? LIVE), findings, isCurrent: outages.length === 0, isGreyed };
}

function ofFailure(failure, status) {
  const kept = status ? " What you see is the last data read." : "";
  if (failure.status === 401) return bad("Locked", "This service needs its token.");
  if (failure.status === 503) return bad("Redis is down", failure.message + kept);
  return bad(failure.status ? "Refused" : "Offline", failure.message + kept);
}

function* ofWorkers(status) {
  const { workers, ranker, lag, rate } = status;
  if (!workers.length) return yield bad("Stale", "No worker is running, so new ratings are not being read.");
  // That every record was rejected is for `ofRejects` to tell.
  const blocked = workers.filter((worker) => worker.problem && !hasOnlyRejects(worker));
  const problems = Map.groupBy(blocked, ({ problem }) => problem);
  for (const [problem, troubled] of problems) {
    const text = `${troubled.length > 1 ? plural(troubled.length, "worker") : `The worker ${troubled[0].name}`}: ${problem}`;
    yield troubled[0].cause === "kafka" ? bad("Kafka is failing", text) : warn("Degraded", text);
  }
  if (!ranker) yield bad("Stale", "No worker is ranking, so the boards are not being refreshed.");
  else if (ranker.state !== "live" && !problems.size && !isAllRejected(status)) {
    yield warn("Catching up", `The ranker is ${ranker.state}. The boards follow after.`);
  }
  if (lag > Math.max(1000, BEHIND_SECONDS * rate)) yield warn("Behind", `${whole(lag)} records wait to be read.`);
}

function* ofRejects(status) {
  const recent = status.workers.map((worker) => worker.rejects).filter(Boolean);
  const lately = sum(recent.map(({ rejected }) => rejected));
  const read = Math.max(sum(recent.map(({ records }) => records)), lately);
  const latest = recent.length ? ` The latest: ${recent[0].message}.` : "";
  if (isAllRejected(status)) {
    const reasons = reasonsOf(status)
      .map(([reason, count]) => `${spaced(reason)} ${whole(count)}`)
      .join(", ");
    const text = `Every record so far was rejected: ${reasons}.${latest}`;
    yield {
      ...bad("Rejecting", `${text} Try other settings with “pundit check”, and restart the workers.`),
      page: "service",
    };
  } else if (lately >= FLOOD.whateverTheShare || (lately >= FLOOD.least && lately >= FLOOD.share * read)) {
    const text = `${whole(lately)} of the last minute's ${plural(read, "record")} were rejected.${latest}`;
    yield { ...warn("Rejecting", text), page: "service" };
  }
}

// Beside a catalogue's good records, only a worker can tell that every rating was rejected.
export function isAllRejected({ records, outcomes, workers }) {
  return outcomes.rejected > 0 && (outcomes.rejected === records || workers.some(hasOnlyRejects));
}

const hasOnlyRejects = (worker) => worker.cause === "rejects";

export function reasonsOf(status) {
  return Object.entries(status.rejected)
    .filter(([, count]) => count)
    .sort((a, b) => b[1] - a[1]);
}
