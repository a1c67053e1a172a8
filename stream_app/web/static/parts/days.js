// An item's ratings by day, as stacked columns. A long history takes several days to a column.

import { element } from "../dom.js";
import { day, figure, sum, weighted, whole } from "../format.js";
import { empty, hint } from "./blocks.js";
import { picture } from "./figures.js";

const DAY_MS = 86_400_000;
const COLUMNS = { least: 14, most: 90 };

export function daysChart({ days, scale, untimed }, now) {
  const withoutTime = sum(untimed) > 0 && hint(`${weighted(sum(untimed))} more have no time.`);
  if (!days.length) return [empty("No rating with a time counts for this item."), withoutTime];
  const columns = inColumns(days, scale, now);
  const most = Math.max(...columns.map(({ counts }) => sum(counts)));
  const width = (columns[0].last - columns[0].first) / DAY_MS + 1;
  const ends = [columns[0].first, columns.at(-1).last].map((time) => element("span", {}, day(time)));
  const key = element("span.key", {}, `${scale[0]} ★`, element("i", {}), `${scale.at(-1)} ★`);
  return [
    hint(
      `All its ratings, ${width > 1 ? `${whole(width)} days` : "one day"} to a column. The highest has ${weighted(most)}.`,
    ),
    element(
      "div.days",
      {},
      columns.map((column) => stack(column, scale, most)),
    ),
    element("div.axis", {}, ends[0], key, ends[1]),
    withoutTime,
  ];
}

// They end today, unless that would leave most of the chart empty.
function inColumns(days, scale, now) {
  const first = Date.parse(days[0].day);
  const last = Date.parse(days.at(-1).day);
  const today = now - (now % DAY_MS);
  const end = today - last <= Math.max(last - first, COLUMNS.least * DAY_MS) ? Math.max(today, last) : last;
  const length = Math.max((end - first) / DAY_MS + 1, COLUMNS.least);
  const width = Math.ceil(length / COLUMNS.most) * DAY_MS;
  const columns = Array.from({ length: Math.ceil((length * DAY_MS) / width) }, (_, back) => ({
    first: end - (back + 1) * width + DAY_MS,
    last: end - back * width,
    counts: scale.map(() => 0),
  }));
  for (const each of days) {
    const { counts } = columns[Math.floor((end - Date.parse(each.day)) / width)];
    each.counts.forEach((count, level) => (counts[level] += count));
  }
  return columns.toReversed();
}

function stack({ first, last, counts }, scale, most) {
  const total = sum(counts);
  if (!total) return element("span", {});
  const mean = sum(counts.map((count, level) => count * scale[level])) / total;
  const when = first === last ? day(first) : `${day(first)} to ${day(last)}`;
  const part = (count, level) =>
    count > 0 && element("i", { "--share": count / most, "--tone": level / (scale.length - 1) });
  return picture("span", `${when}: ${weighted(total)} with a mean of ${figure(mean)}`, {}, counts.map(part));
}
