// Draws one board: its ranking, the items that need ratings, and its changes.

import { $, element, name, percent, plural, setChildren, setText, whole } from "./dom.js";

const MOVES_SHOWN = 3;
const MOVEMENT_SECONDS = 60;

export function drawRanking({ page, found, search, changes, now }) {
  const rows = page?.top ?? [];
  const intervals = rows.flatMap((row) => row.mean_interval);
  const axis = [Math.min(...intervals), Math.max(...intervals)];
  const moves = latestMoves(changes, now);
  setChildren("rows", rows.map((row) => rankingRow(row, page, axis, moves.get(row.item))));
  $("table").hidden = rows.length === 0;
  $("table").classList.toggle("by-score", page?.model === "score");
  $("pager").hidden = rows.length === 0 || rows.length === page.total;
  setText("meaning", page ? meaning(page) : "");
  setText("note", note(page, found, search));
  $("note").hidden = !$("note").textContent;
  if (!page) return;
  setText("spread-title", `${page.scale[0]} to ${page.scale.at(-1)}`);
  setText("range", `${whole(page.offset + 1)}–${whole(page.offset + rows.length)} of ${whole(page.total)}`);
  $("previous").ariaDisabled = page.offset === 0;
  $("next").ariaDisabled = page.offset + rows.length >= page.total;
}

function meaning(page) {
  if (page.model === "score") return "The score is an item's mean, drawn towards the board's when it has few ratings.";
  const top = `the top ${whole(page.k)}`;
  if (page.model === "pundit") return `The probability that one more rating of the item would rank in ${top}.`;
  return `The probability that the item's true mean is in ${top}. Below 1%, rows go by score.`;
}

function note(page, found, search) {
  if (!page) return "Nothing is published for this board yet. It appears once a worker has read its ratings.";
  if (found && !found.row) return `“${found.item}” has ${plural(found.ratings, "rating")}${whyNoRow(found, page)}`;
  if (page.top.length) return "";
  if (search) return `No item near the top matches “${search}”. An exact id finds any item.`;
  if (!page.ratings) return "No ratings yet. Send some with “pundit send FILE”.";
  const [closest] = page.closest;
  const lead = closest ? ` “${closest[0]}” is closest, with ${whole(closest[1])}.` : "";
  return `No item has the ${plural(page.min_ratings, "rating")} needed to be ranked yet.${lead}`;
}

function whyNoRow(found, page) {
  const mean = found.mean === null ? "" : ` with a mean of ${found.mean.toFixed(2)}`;
  if (found.hidden) return `${mean}. It is hidden.`;
  if (found.ratings < page.min_ratings) return `${mean}. It needs ${whole(page.min_ratings)} to be ranked.`;
  if (!found.rank) return `${mean}. Its rank is not worked out yet.`;
  return `${mean}. It ranks ${whole(found.rank)}, with a score of ${found.score.toFixed(2)}.`;
}

function latestMoves(changes, now) {
  const recent = changes.filter((change) => now - Date.parse(change.at) / 1000 < MOVEMENT_SECONDS);
  return new Map(recent.toReversed().flatMap((change) => change.changes.map((move) => [move.item, move])));
}

function rankingRow(row, page, axis, move) {
  const [low, high] = row.mean_interval;
  const place = (value) => (value - axis[0]) / (axis[1] - axis[0] || 1);
  const whisker = { "--low": place(low), "--high": place(high), "--at": place(row.mean) };
  return element(
    row.rank <= page.k ? "tr.leading" : "tr",
    {},
    element("td.rank", {}, element("b", {}, whole(row.rank)), move?.to === row.rank ? movement(move) : ""),
    element("th.item", { scope: "row" }, name(row.item)),
    element("td.score", {}, element("b", {}, row.score?.toFixed(2) ?? "–")),
    element("td.probability", {}, row.probability === null ? "" : chance(row.probability)),
    element("td.spread", {}, histogram(row.counts, page.scale)),
    element(
      "td.mean",
      {},
      element(
        "div",
        {},
        element("b", {}, row.mean.toFixed(2)),
        element("small.muted", {}, `${low.toFixed(2)}–${high.toFixed(2)}`),
        element("span.whisker", whisker),
      ),
    ),
    element("td.count", {}, whole(row.ratings)),
  );
}

const chance = (probability) => element("div", {}, element("b", {}, percent(probability)), meter(probability));
const meter = (share) => element("span.meter", { "--share": share });

function histogram(counts, scale) {
  const most = Math.max(...counts) || 1;
  const label = counts.map((count, level) => `${whole(count)} at ${scale[level]}`).join(", ");
  const bars = counts.map((count) => element("i", { "--share": count / most }));
  return element("span.bars", { role: "img", "aria-label": label, title: label }, ...bars);
}

function movement({ from, to }) {
  if (from === null) return element("span.move.new", {}, "new");
  if (to === null) return element("span.move.down", {}, "out");
  const [way, sign] = to < from ? ["up", "▲"] : ["down", "▼"];
  const label = `${way} from ${from}`;
  return element(`span.move.${way}`, { role: "img", "aria-label": label, title: label }, sign + Math.abs(from - to));
}

export function drawNeeds(needs) {
  $("needs-total").hidden = !needs?.total;
  setText("needs-total", whole(needs?.total ?? 0));
  setText("needs-note", needs?.total ? `Closest to ${plural(needs.required, "rating")} first.` : "No open requests.");
  const progress = ({ item, missing }) => {
    const have = needs.required - missing;
    const figure = element("span.muted", {}, `${whole(have)} / ${whole(needs.required)}`);
    return element("li", {}, name(item), meter(have / needs.required), figure);
  };
  setChildren("needs", needs?.needs.map(progress) ?? []);
}

export function drawChanges(changes) {
  setText("feed-note", changes.length ? "" : "The list has not changed lately.");
  $("feed").hidden = changes.length === 0;
  setChildren("feed", changes.map(changeEntry));
}

function changeEntry(change) {
  const shown = change.changes.slice(0, MOVES_SHOWN).map((move) => {
    const place = element("span.muted", {}, move.to === null ? `was ${move.from}` : `to ${move.to}`);
    return element("div", {}, movement(move), name(move.item), place);
  });
  const more = change.changes.length - shown.length;
  if (more || !shown.length) shown.push(element("small.muted", {}, more ? `and ${more} more` : "The list was restated."));
  const time = element("time.muted", { datetime: change.at }, new Date(change.at).toLocaleTimeString("en-GB"));
  return element("li", {}, time, element("div.moves", {}, ...shown));
}
