// A board's ranking. The first page is live. Later ones are all of one version, so that no item is missed or met twice.

import { address, amend, link } from "../address.js";
import { watch } from "../answers.js";
import { element } from "../dom.js";
import { clock, compact, figure, plural, span, whole } from "../format.js";
import { alertMark, openAlerts } from "../parts/alerts.js";
import {
  button,
  card,
  empty,
  excuse,
  hint,
  itemAndId,
  itemLink,
  numberForm,
  pager,
  table,
  tiles,
} from "../parts/blocks.js";
import { changesCard, latestMoves, watchChanges } from "../parts/changes.js";
import { whyEmpty, whyMissing } from "../parts/emptiness.js";
import { bars, chance, interval, meter, movement } from "../parts/figures.js";
import { legend, modelNote } from "../parts/model.js";
import { vitals } from "../parts/vitals.js";
import { noRequests } from "./needs.js";

export const PAGE_ROWS = 15;
const NEEDS_ROWS = 5;

export function rankingPage(place, service) {
  const { data: page, error, waiting } = place.board ? watchPage(place) : {};
  if (waiting) return null;
  const top = tiles(...boardTiles(page, place, service), ...vitals(service));
  if (!page) return [top, card("ranking", "Ranking", whyMissing(place.board, error, service))];
  const rows = page.total ? rankedRows(page, place, service.status) : whyEmpty(page, service);
  const side = element("div.stack", {}, needsCard(page), changesCard(page, service.status.now));
  return [top, element("div.columns", {}, card("ranking", "Ranking", modelNote(page), rows), side)];
}

// Asking for a version again and again is also what makes the server keep it.
function watchPage({ board, offset, version }) {
  const answer = watch("boards/-", { board, offset, limit: PAGE_ROWS, version: (offset && version) || "" });
  if (answer.error?.status === 409) {
    amend({ offset, expired: true });
    return watchPage(address());
  }
  if (offset && !version && answer.data) amend({ ...address(), version: answer.data.version });
  return answer;
}

function boardTiles(page, { offset }, { status, health }) {
  const ageNote = offset ? "of this still list" : health.isCurrent ? "since its last refresh" : "may be out of date";
  return [
    [
      "ratings",
      "Ratings",
      page ? compact(page.ratings) : "–",
      page && `${compact(page.ranked)} of ${compact(page.items)} items ranked`,
    ],
    ["age", "Board's age", page ? span(status.now - Date.parse(page.at) / 1000) : "–", page && ageNote],
  ];
}

function rankedRows(page, place, status) {
  const { offset, total, version } = page;
  const jump = numberForm("Rank", { name: "rank", max: total }, "Go", { version });
  return [
    offset > 0 && stillNote(page, place),
    page.top.length ? rankingTable(page, status) : empty("The board has no rows that far down."),
    pager({ offset, total, size: PAGE_ROWS }, (to) => (to ? { offset: to, version } : {}), jump),
    legend(page),
  ];
}

function stillNote(page, { expired }) {
  const loss = expired && "The list that you were reading is no longer kept, so items may have moved. ";
  const text = element("span", {}, loss, `Held still as of ${clock(page.at)}, so that you meet each item once.`);
  return element("p.aside", { id: "still" }, text, button("Back to the live top"));
}

function rankingTable(page, status) {
  const ends = page.top.flatMap((row) => row.mean_interval);
  const axis = [Math.min(...ends), Math.max(...ends)];
  const moves = latestMoves((!page.offset && watchChanges(page.board).data?.changes) || [], status.now);
  const arrow = (row) => moves.get(row.item)?.to === row.rank && movement(moves.get(row.item));
  const alerted = new Set(openAlerts(status).map((alert) => alert.item));
  const columns = {
    rank: ["Rank", (row) => [element("b", {}, whole(row.rank)), arrow(row)]],
    item: ["Item", (row) => [itemAndId(row), alerted.has(row.item) && alertMark()]],
    probability: page.model !== "score" && ["Probability", (row) => chance(row.probability)],
    score: ["Score", (row) => element("b", {}, figure(row.score))],
    spread: ["Spread", (row) => bars(row.counts, page.scale)],
    mean: ["Mean, 95% interval", (row) => interval(row, axis)],
    count: ["Ratings", (row) => whole(row.ratings)],
  };
  return table(columns, page.top, (row) => (row.rank <= page.k ? "leading" : "trailing"));
}

function needsCard(page) {
  const answer = watch("boards/-/needs", { board: page.board, limit: NEEDS_ROWS });
  const title = "Needs more ratings";
  if (!answer.data) return card("needs", title, excuse(answer));
  const { needs, required, total } = answer.data;
  if (!total) return card("needs", title, hint(noRequests(page)));
  const progress = (need) => {
    const have = required - need.missing;
    return element(
      "li",
      {},
      itemLink(need),
      meter(have / required),
      element("small", {}, `${whole(have)} / ${whole(required)}`),
    );
  };
  const all = element("a.more", { href: link({ page: "needs" }) }, `See all ${whole(total)}`);
  return card(
    "needs",
    title,
    hint(`Closest to ${plural(required, "rating")} first.`),
    element("ul", {}, needs.map(progress)),
    all,
  );
}
