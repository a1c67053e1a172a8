// Every item of a board that needs more ratings.

import { link } from "../address.js";
import { watch } from "../answers.js";
import { element } from "../dom.js";
import { plural, whole } from "../format.js";
import { button, card, empty, hint, itemAndId, pager, table } from "../parts/blocks.js";
import { whyMissing } from "../parts/emptiness.js";
import { meter } from "../parts/figures.js";

const TITLE = "Needs more ratings";
const PAGE_ROWS = 25;
// The server keeps no versions of this list. So many pages are read at once, and not again past the first.
const BLOCK_ROWS = 1000;

export function needsPage({ board, offset: asked }, service) {
  const offset = asked - (asked % PAGE_ROWS);
  const start = offset - (offset % BLOCK_ROWS);
  const seconds = offset ? Infinity : 2;
  const { data, error, waiting } = board
    ? watch("boards/-/needs", { board, offset: start, limit: BLOCK_ROWS }, { seconds })
    : {};
  const head = board && watch("boards/-", { board, limit: 1 }, { seconds: 10 });
  if (waiting || head?.waiting) return null;
  if (!data || !head.data) return card("all-needs", TITLE, whyMissing(board, error ?? head?.error, service));
  const { required, total } = data;
  if (!total) return card("all-needs", TITLE, empty(noRequests(head.data)));
  const have = (need) => required - need.missing;
  const columns = {
    item: ["Item", itemAndId],
    progress: [
      "Has",
      (need) => element("div", {}, `${whole(have(need))} of ${whole(required)}`, meter(have(need) / required)),
    ],
    count: ["Missing", (need) => element("b", {}, whole(need.missing))],
  };
  const plan = element("a", { href: link({ page: "plan" }) }, "make a plan");
  const still = element("span", {}, "Held still while you turn the pages.");
  return card(
    "all-needs",
    TITLE,
    hint(
      `${plural(total, "item")} short of ${plural(required, "rating")}, closest first. If you can ask for only so many, `,
      plan,
      ".",
    ),
    offset > 0 && element("p.aside", {}, still, button("Back to the live top", { page: "needs" })),
    table(columns, data.needs.slice(offset - start, offset - start + PAGE_ROWS)),
    pager({ offset, total, size: PAGE_ROWS }, (to) => ({ page: "needs", offset: to })),
  );
}

export function noRequests(page) {
  return page.requests
    ? "No item is waiting for more."
    : "This board asks for no ratings. Its setting “requests” is off, or its period is over.";
}
