// Says how a board is ranked.

import { element } from "../dom.js";
import { plural, whole } from "../format.js";
import { hint } from "./blocks.js";

const ORDER = {
  score: () => "Ranked by score: an item's mean, drawn towards the board's when it has few ratings.",
  pundit: (top) =>
    `Ranked by the probability that an item's next rating would be among the ${top} of all items' next ratings.`,
  confidence: (top) => `Ranked by the probability that an item's true mean is among the ${top}, and below 1% by score.`,
};

export function modelNote(page) {
  const top = page.k === 1 ? "best" : `${whole(page.k)} best`;
  const age = [
    page.window && ` Only the ratings of the last ${page.window} count.`,
    page.half_life && ` A rating counts half as much for every ${page.half_life} of its age.`,
  ];
  return [
    hint(ORDER[page.model](top), age),
    isCertain(page) && element("p.aside", { id: "certain" }, whyCertain(page)),
  ];
}

const isCertain = (page) => page.ranked > 0 && page.ranked <= page.k && page.top.every((row) => row.probability === 1);

function whyCertain({ ranked, k }) {
  const cause = `with only ${plural(ranked, "ranked item")}, each is sure of a place in the top ${whole(k)}`;
  return `Every row reads 100%: ${cause}. They go by their means until more are ranked, or ranking.k is lowered.`;
}

export function legend(page) {
  const terms = {
    "▲ ▼ new": `An item's latest move within the first ${plural(page.n, "row")}, for up to a minute after it.`,
    Score: "The best estimate of the item's true mean. With few ratings it stays near the board's mean.",
    Probability:
      page.model === "pundit" &&
      "Ties go in an item's favour, so on a large board this comes close to its share of top ratings.",
    Spread: `How many ratings it has at each level, from ${page.scale[0]} to ${page.scale.at(-1)}.`,
    Mean: "The plain mean, and the interval that holds the true mean with 95% confidence. Where two overlap, the order may change.",
    Ratings: `An item is ranked once it has ${whole(page.min_ratings)}. A search also finds those with fewer.`,
  };
  const shown = Object.entries(terms).filter(([, text]) => text);
  const entries = shown.map(([term, text]) => [element("dt", {}, term), element("dd", {}, text)]);
  return element("details.legend", {}, element("summary", {}, "How to read this board"), element("dl", {}, entries));
}
