// One item: where it stands, its ratings, why it moved, and its alerts.

import { link } from "../address.js";
import { watch, watchSlowly } from "../answers.js";
import { element } from "../dom.js";
import { figure, moment, percent, plural, whole } from "../format.js";
import { alertEntry, watchAlerts } from "../parts/alerts.js";
import { button, card, empty, excuse, hint, table, tiles } from "../parts/blocks.js";
import { daysChart } from "../parts/days.js";
import { whyMissing } from "../parts/emptiness.js";
import { histogram } from "../parts/figures.js";
import { PAGE_ROWS } from "./ranking.js";

const PERIODS = { "1h": "Hour", "1d": "Day", "7d": "Week", "30d": "30 days" };
const ISO_TIME = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ/g;
const SLOW_SECONDS = 5;

export function itemPage({ board, item, since = "7d" }, service) {
  const standings = watchSlowly("items/-", { item }, SLOW_SECONDS);
  const history = watchSlowly("items/-/history", { item }, SLOW_SECONDS);
  const { alerts } = watchAlerts({ item });
  const head = board ? watch("boards/-", { board, limit: 1 }, { seconds: SLOW_SECONDS }) : {};
  const { data: found, error, waiting } = board ? watch("boards/-/items/-", { board, item }) : {};
  if (waiting || head.waiting) return null;
  if (!found && [standings, history].every((answer) => answer.error?.status === 404)) return unknown(item);
  const title = found?.title ?? standings.data?.title ?? history.data?.title;
  const isOnBoard = found && head.data;
  const absent = error && error.status !== 404 ? error.message : "It is not on this board.";
  const entries = alerts.map((alert) => alertEntry(alert, { named: false }));
  return [
    card(
      "item",
      element("bdi", {}, title ?? item),
      title && hint("Id ", element("bdi", {}, item)),
      head.data
        ? element("p", { id: "standing" }, found ? standing(found, head.data) : absent)
        : whyMissing(board, head.error, service),
    ),
    entries.length > 0 && card("item-alerts", "Unusual ratings", element("ul.alerts", {}, entries)),
    isOnBoard && figures(found, head.data),
    element(
      "div.halves",
      {},
      isOnBoard && card("histogram", "Ratings by level", histogram(found.counts, head.data.scale)),
      card("days", "Ratings by day", history.data ? daysChart(history.data, 1000 * service.status.now) : excuse(history)),
      isOnBoard && movesCard(board, item, since),
      card("standings", "Rank on each board", boardsTable(standings, found)),
    ),
  ];
}

function unknown(item) {
  const text = ["There is no item “", element("bdi", {}, item), "”. Ids are text: 007 is not 7."];
  return card("item", "No such item", empty(text, button("Search for it", { search: item })));
}

function standing({ hidden, rank, ratings, missing }, page) {
  const asked = missing ? ` ${plural(missing, "more rating")} ${missing === 1 ? "is" : "are"} being asked for.` : "";
  if (hidden) return "It is hidden, so it is not ranked or asked for. “pundit show” undoes that.";
  if (!rank && ratings < page.min_ratings)
    return `It is not ranked until it has ${plural(page.min_ratings, "rating")}.${asked}`;
  if (!rank) return `Its rank is not worked out yet.${asked}`;
  const rows = element("a", { href: link({ offset: rank - 1 - ((rank - 1) % PAGE_ROWS) }) }, "See it in the ranking");
  return [`It is number ${whole(rank)} on this board.${asked} `, rows];
}

function figures({ rank, score, mean, ratings, row }, page) {
  const hasProbability = row && row.probability !== null;
  return tiles(
    ["item-rank", "Rank", rank ? whole(rank) : "–", `of ${whole(page.total)} ranked`],
    hasProbability && ["item-probability", "Probability", percent(row.probability), `of the top ${whole(page.k)}`],
    ["item-score", "Score", figure(score), "estimated true mean"],
    [
      "item-mean",
      "Mean",
      figure(mean),
      row ? `95% interval ${row.mean_interval.map(figure).join("–")}` : "of its ratings",
    ],
    ["item-ratings", "Ratings", whole(ratings), "that count on this board"],
  );
}

function movesCard(board, item, since) {
  const answer = watchSlowly("items/-/explain", { board, item, since }, SLOW_SECONDS);
  const choice = ([period, name]) =>
    element("a", { href: link({ item, since: period }), "aria-current": period === since }, name);
  const sentence = (text) =>
    element(
      "li",
      {},
      text.replace(ISO_TIME, (time) => (Date.parse(time) ? moment(time) : time)),
    );
  return card(
    "why",
    "Why it moved",
    element("nav.choices", { "aria-label": "Over the past" }, Object.entries(PERIODS).map(choice)),
    answer.data ? element("ul.sentences", {}, answer.data.summary.map(sentence)) : excuse(answer),
  );
}

// `found` is the item on the present board, which is read more often than the others.
function boardsTable(answer, found) {
  if (answer.error?.status === 404)
    return empty("It is on no board. It may be hidden, unlisted, a variant or not rated lately.");
  if (!answer.data) return excuse(answer);
  const { item, boards } = answer.data;
  const columns = {
    item: ["Board", ({ board }) => element("a.name", { href: link({ board, item }) }, element("bdi", {}, board))],
    place: [
      "Rank",
      ({ rank, ranked }) => (rank ? [element("b", {}, whole(rank)), ` of ${whole(ranked)}`] : "Too few ratings"),
    ],
    score: ["Score", ({ score }) => figure(score)],
  };
  return table(
    columns,
    boards.map((each) => (each.board === found?.board ? { ...each, rank: found.rank, score: found.score } : each)),
  );
}
