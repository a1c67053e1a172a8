// The items whose title or id has the text, each with its place on the present board.

import { watch } from "../answers.js";
import { element } from "../dom.js";
import { figure, plural, whole } from "../format.js";
import { card, excuse, hint, itemAndId, itemLink, pager, table } from "../parts/blocks.js";
import { whyMissing } from "../parts/emptiness.js";

const PAGE_ROWS = 20;
const DEPTH = 1000; // as far as the server goes

export function searchPage({ board, search, offset }, service) {
  const answer = watch(
    "search",
    { text: search, offset, limit: PAGE_ROWS },
    { seconds: offset ? Infinity : 2, patience: 20 },
  );
  if (answer.waiting) return null;
  if (!answer.data) return card("found", "Search", excuse(answer));
  const { items, total, index } = answer.data;
  const body = { items: items.map(({ item }) => item) };
  const standings = board && items.length ? watch("boards/-/lookup", { board }, { body }) : {};
  if (standings.waiting) return null;
  const rows = items.map((found, place) => ({ ...found, standing: standings.data?.items[place] }));
  const columns = {
    item: ["Item", itemAndId],
    place: ["Rank on this board", placeOf],
    score: ["Score", ({ standing }) => figure(standing?.score)],
    count: ["Ratings", ({ standing }) => (standing ? whole(standing.ratings) : "–")],
  };
  return card(
    "found",
    "Search",
    element("p", { id: "verdict", role: "status" }, verdict(search.trim(), answer.data)),
    index === "partial" && hint("There are too many items to search them all. An exact id finds any."),
    standings.error && whyMissing(board, standings.error, service),
    rows.length > 0 && table(columns, rows),
    total > DEPTH && hint(`Only the best ${whole(DEPTH)} are listed. Type more to narrow them.`),
    pager({ offset, total: Math.min(total, DEPTH), size: PAGE_ROWS }, (to) => ({ search, offset: to })),
  );
}

function placeOf({ standing, hidden, parent }) {
  if (parent) return ["A variant of ", itemLink({ item: parent })];
  if (hidden) return "Hidden";
  if (standing === undefined) return "–";
  if (standing === null) return "Not on this board";
  return standing.rank ? element("b", {}, whole(standing.rank)) : "Too few ratings";
}

function verdict(text, { total, exact, index }) {
  const quoted = ["“", element("bdi", {}, text), "”"];
  const ofId = [exact ? "The first item has the id " : "No item has the id ", quoted, ". "];
  if (index === "indexing") return [ofId, "Titles and parts of ids are still being read…"];
  const others = total - exact;
  if (!others) return exact ? ofId : ["No item has ", quoted, " in its title or id."];
  return [ofId, `${plural(others, exact ? "other" : "item")} ${others === 1 ? "has" : "have"} it in a title or id.`];
}
