// For operators: what became of the records, why some were rejected, and the workers.

import { element } from "../dom.js";
import { compact, plural, spaced, whole } from "../format.js";
import { reasonsOf } from "../health.js";
import { card, code, empty, hint, table, tiles } from "../parts/blocks.js";
import { vitals } from "../parts/vitals.js";

const ADVICE = {
  malformed: "It is not in the format that is set. Check input.format.",
  too_large: "It is over the limit on size or nesting. Send less in each record.",
  missing_field: "It has no item, rating or weight under the expected name. Check input.fields.",
  ambiguous: "Two of its keys could be one field, or a date reads two ways. Name the field in input.fields.",
  bad_id: "An id is too long, or is neither text nor a whole number. Check input.fields.",
  bad_rating: "The rating is not on the scale. Set the scale to that of your ratings, or mend the producer.",
  bad_weight: "Its weight is unknown, or not from 0 to 1. Check input.weight.",
  bad_time: "Its time cannot be read, or lies in the future. Check input.fields.ts and the producer's clock.",
  bad_action: "Its action is an unknown word. Check input.actions.",
  bad_board: "A field cannot be part of a board's name. Check input.boards.",
};

export function servicePage(_, service) {
  const { status } = service;
  const own = [
    ["records", "Records", compact(status.records), `in the namespace ${status.namespace}`],
    ["outbox", "Outbox", compact(status.outbox), "events on their way to Kafka"],
  ];
  return [
    tiles(...own, ...vitals(service)),
    card("rejects", "Rejected records", rejects(status)),
    element(
      "div.halves",
      {},
      card("outcomes", "What became of the records", outcomes(status)),
      card("workers", "Workers", workers(status)),
    ),
  ];
}

function rejects(status) {
  const reasons = reasonsOf(status);
  if (!reasons.length) return hint("No record has been rejected.");
  const columns = {
    item: ["Reason", ([reason]) => spaced(reason)],
    count: ["Records", ([, count]) => whole(count)],
    text: ["What to do", ([reason]) => ADVICE[reason]],
  };
  const latest = status.workers.find((worker) => worker.rejects)?.rejects.message;
  return [
    hint(
      code("pundit dead-letters"),
      " lists them, and ",
      code("pundit check"),
      " tries other settings. After a fix, ",
      code("pundit dead-letters --resend"),
      " counts them.",
    ),
    latest && element("p.aside", {}, `The latest: ${latest}.`),
    table(columns, reasons),
  ];
}

function outcomes(status) {
  const counted = Object.entries(status.outcomes).filter(([, count]) => count);
  const notes = [
    status.boards_skipped > 0 && `A board was skipped ${plural(status.boards_skipped, "time")} for a missing field.`,
    status.boards_refused > 0 &&
      `At least ${plural(status.boards_refused, "board")} past the limit were left out. Use a coarser template, or “pundit retire”.`,
    status.unlisted > 0 && `The catalogue lacks ${plural(status.unlisted, "rated item")}, which no board shows.`,
    ...status.advice,
    ...Object.values(status.expiring),
  ];
  const columns = {
    item: ["Outcome", ([outcome]) => spaced(outcome)],
    count: ["Records", ([, count]) => whole(count)],
  };
  return [
    counted.length ? table(columns, counted) : empty("None has been read yet."),
    notes.map((note) => note && element("p.aside", {}, note)),
  ];
}

function workers({ workers: running, ranker }) {
  if (!running.length) return empty("None is running. Start one with ", code("pundit worker"), ".");
  const columns = {
    item: [
      "Worker",
      ({ name }) => [name, name === ranker?.worker && element("small.id", {}, `ranker, ${ranker.state}`)],
    ],
    score: ["Partitions", ({ partitions }) => whole(partitions.length)],
    count: ["Lag", ({ lag }) => whole(lag)],
    text: ["State", ({ problem }) => problem ?? "Ready"],
  };
  return table(columns, running);
}
