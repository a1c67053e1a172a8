// Small pictures of numbers. Each has its numbers as text too.

import { element } from "../dom.js";
import { figure, percent, sum, weighted } from "../format.js";

export const meter = (share) => element("span.meter", { "--share": share });
export const chance = (probability) => element("div", {}, element("b", {}, percent(probability)), meter(probability));
export const picture = (tag, label, attributes, ...parts) =>
  element(tag, { role: "img", "aria-label": label, title: label, ...attributes }, parts);

export function bars(counts, scale) {
  const most = Math.max(...counts) || 1;
  const label = counts.map((count, level) => `${weighted(count)} at ${scale[level]}`).join(", ");
  return picture(
    "span.bars",
    label,
    {},
    counts.map((count) => element("i", { "--share": count / most })),
  );
}

export function histogram(counts, scale) {
  const most = Math.max(...counts) || 1;
  const level = (count, index) =>
    element(
      "li",
      { "--tone": index / (scale.length - 1) },
      element("b", {}, `${scale[index]} ★`),
      meter(count / most),
      element("span", {}, weighted(count)),
      element("small", {}, `${Math.round((100 * count) / (sum(counts) || 1))}%`),
    );
  return element("ul.histogram", {}, counts.map(level).toReversed());
}

// `axis` has the least and the greatest value of the page, so that its intervals can be compared.
export function interval({ mean, mean_interval: [low, high] }, axis) {
  const place = (value) => (value - axis[0]) / (axis[1] - axis[0] || 1);
  const whisker = element("span.whisker", { "--low": place(low), "--high": place(high), "--at": place(mean) });
  return element(
    "div",
    {},
    element("b", {}, figure(mean)),
    element("small", {}, `${figure(low)}–${figure(high)}`),
    whisker,
  );
}

export function movement({ from, to }) {
  if (from === null) return element("span.move.new", {}, "new");
  if (to === null) return element("span.move.down", {}, "out");
  const [way, sign] = to < from ? ["up", "▲"] : ["down", "▼"];
  return picture(`span.move.${way}`, `${way} from ${from}`, {}, sign + Math.abs(from - to));
}
