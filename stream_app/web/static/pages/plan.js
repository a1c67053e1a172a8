// Which items to spend a budget of ratings on. A plan is made once, and stays as it is while it is read.

import { watchSlowly } from "../answers.js";
import { element } from "../dom.js";
import { plural, whole } from "../format.js";
import { card, empty, excuse, hint, itemAndId, numberForm, pager, table } from "../parts/blocks.js";
import { whyMissing } from "../parts/emptiness.js";
import { meter } from "../parts/figures.js";

const TITLE = "Plan for a budget";
const PAGE_ROWS = 25;
const MOST = 1_000_000;

export function planPage({ board, budget = "", offset }, service) {
  if (!board) return card("plan", TITLE, whyMissing(board, undefined, service));
  const field = { name: "budget", max: MOST, value: budget };
  return card(
    "plan",
    TITLE,
    hint("When you can ask for only so many ratings, this says where they do most to tell which items are the best."),
    numberForm("Ratings to ask for", field, "Make a plan", { page: "plan" }),
    budget && requests(board, budget, offset, service),
  );
}

function requests(board, budget, offset, service) {
  const answer = watchSlowly("boards/-/plan", { board, budget }, Infinity);
  if (answer.error?.status === 404) return whyMissing(board, answer.error, service);
  if (!answer.data) return answer.waiting ? empty("Planning…") : excuse(answer);
  const asks = answer.data.requests;
  const most = asks.reduce((most, { ask }) => Math.max(most, ask), 0);
  const columns = {
    item: ["Item", itemAndId],
    progress: ["Ask for", ({ ask }) => element("div", {}, element("b", {}, whole(ask)), meter(ask / most))],
  };
  return [
    element("p.aside", {}, `${plural(answer.data.budget, "rating")}, spread over ${plural(asks.length, "item")}.`),
    table(columns, asks.slice(offset, offset + PAGE_ROWS)),
    pager({ offset, total: asks.length, size: PAGE_ROWS }, (to) => ({ page: "plan", budget, offset: to })),
  ];
}
