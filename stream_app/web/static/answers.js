// The latest answer to each question that the page asks. Drawing never waits: it takes what is here, and is done again
// when more arrives. An answer is filed under its question, so a late one cannot be shown for another.

import { request } from "./api.js";

const UNUSED_MS = 3000;
const RETRY_SECONDS = 2;
const answers = new Map();

export const arrivals = new EventTarget();

// Returns { data, readAt, error, waiting }, and asks again every `seconds`. The last data outlasts an outage.
export function watch(path, parameters = {}, { seconds = 1, ...options } = {}) {
  const question = JSON.stringify([path, parameters, options.body]);
  if (!answers.has(question)) answers.set(question, { waiting: true, askedAt: -Infinity });
  const answer = answers.get(question);
  answer.usedAt = performance.now();
  const age = (answer.usedAt - answer.askedAt) / 1000;
  const isDue = age >= (answer.error ? Math.min(seconds, RETRY_SECONDS) : seconds);
  if (isDue && !answer.asking) ask(answer, request(path, parameters, options));
  return answer;
}

// For what the server takes long to work out.
export const watchSlowly = (path, parameters, seconds) => watch(path, parameters, { seconds, patience: 60 });

export const isOutage = (error) => error !== undefined && (error.status === 0 || error.status >= 500);

async function ask(answer, reply) {
  answer.asking = true;
  answer.askedAt = performance.now();
  try {
    answer.data = await reply;
    answer.error = undefined;
    answer.readAt = performance.now();
  } catch (error) {
    answer.error = error;
    if (!isOutage(error)) answer.data = undefined;
  }
  answer.asking = false;
  answer.waiting = false;
  arrivals.dispatchEvent(new Event("answer"));
}

// An outage that any answer in use since then has met.
export function outageSince(time) {
  return [...answers.values()].find((answer) => answer.usedAt >= time && isOutage(answer.error))?.error;
}

export function forgetUnused() {
  for (const [question, answer] of answers) {
    if (performance.now() - answer.usedAt > UNUSED_MS) answers.delete(question);
  }
}

export const forgetAll = () => answers.clear();
