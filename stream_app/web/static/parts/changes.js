// A board's latest changes: as a list, and as each item's latest move.

import { watch } from "../answers.js";
import { element } from "../dom.js";
import { clock, day, plural } from "../format.js";
import { card, excuse, hint, itemLink } from "./blocks.js";
import { movement } from "./figures.js";

const MOVES_SHOWN = 3;
const MOVEMENT_SECONDS = 60;
const DAY_SECONDS = 86_400;

export const watchChanges = (board) => watch("boards/-/changes", { board });
const ageOf = (change, now) => now - Date.parse(change.at) / 1000;

export function latestMoves(changes, now) {
  const recent = changes.filter((change) => ageOf(change, now) < MOVEMENT_SECONDS);
  return new Map(recent.toReversed().flatMap((change) => change.changes.map((move) => [move.item, move])));
}

export function changesCard(page, now) {
  const answer = watchChanges(page.board);
  if (!answer.data) return card("changes", "Changes", excuse(answer));
  const { changes, titles } = answer.data;
  const entries = changes.filter((change) => change.changes.length).map((change) => entry(change, titles, now));
  const rows = `the first ${plural(page.n, "row")}`;
  if (!entries.length) return card("changes", "Changes", hint(`No change to ${rows} is on record.`));
  const list = element("ol", { id: "feed", tabindex: 0, "aria-labelledby": "changes-title" }, entries);
  return card("changes", "Changes", hint(`Within ${rows}, latest first.`), list);
}

function entry(change, titles, now) {
  const shown = change.changes.slice(0, MOVES_SHOWN).map((move) => {
    const title = Object.hasOwn(titles, move.item) ? titles[move.item] : null;
    const place = element("small", {}, move.to === null ? `was ${move.from}` : `to ${move.to}`);
    return element("div", {}, movement(move), itemLink({ item: move.item, title }), place);
  });
  const more = change.changes.length - shown.length;
  const time = element("time", { datetime: change.at }, (ageOf(change, now) < DAY_SECONDS ? clock : day)(change.at));
  return element("li", {}, time, element("div.moves", {}, shown, more > 0 && element("small", {}, `and ${more} more`)));
}
