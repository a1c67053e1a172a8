// What the pages are built of.

import { link } from "../address.js";
import { element } from "../dom.js";
import { whole } from "../format.js";

export function card(id, title, ...children) {
  const heading = element("h2", { id: `${id}-title`, tabindex: -1 }, title);
  return element("section.card", { id, "aria-labelledby": `${id}-title` }, heading, children);
}

export const hint = (...text) => element("p.hint", {}, text);
export const empty = (...text) => element("p.empty", {}, text);
export const code = (text) => element("code", {}, text);
export const button = (text, place) => element("a.button", { href: link(place) }, text);

// In place of an answer that has not come.
export const excuse = (answer) => empty(answer.error?.message ?? "Reading…");

export function command(text) {
  return element("div.command", {}, code(text), element("button.copy", { type: "button" }, "Copy"));
}

// A link to an item's page. Names wrap and are never cut, since long ones often differ only at the end.
export function itemLink({ item, title }) {
  return element("a.name", { href: link({ item }) }, element("bdi", {}, title ?? item));
}

export const itemAndId = (thing) => [
  itemLink(thing),
  thing.title && element("small.id", {}, element("bdi", {}, thing.item)),
];

// `columns` maps a class to its heading and to what makes a row's cell. The class "item" heads its row.
// Each cell also has the heading as a label, for a narrow screen.
export function table(columns, rows, classOf = () => "") {
  const shown = Object.entries(columns).filter(([, column]) => column);
  const head = shown.map(([name, [heading]]) => element(`th.${name}`, { scope: "col" }, heading));
  const cell =
    (row) =>
    ([name, [heading, content]]) =>
      name === "item"
        ? element("th.item", { scope: "row" }, content(row))
        : element(`td.${name}`, { "data-label": heading }, content(row));
  const body = rows.map((row) => element("tr", { class: classOf(row) }, shown.map(cell(row))));
  return element("table", {}, element("thead", {}, element("tr", {}, head)), element("tbody", {}, body));
}

// `placeAt` gives the address of the page that starts at an offset.
export function pager({ offset, size, total }, placeAt, ...more) {
  if (!offset && total <= size) return null;
  const step = (text, to, isPossible) =>
    isPossible ? button(text, placeAt(to)) : element("a.button", { role: "link", "aria-disabled": true }, text);
  const range = offset < total ? `${whole(offset + 1)}–${whole(Math.min(offset + size, total))}` : "Past the last";
  const lastPage = Math.max(0, Math.ceil(total / size) - 1) * size;
  return element(
    "nav.pager",
    { "aria-label": "Pages" },
    element("span.range", {}, `${range} of ${whole(total)}`),
    more,
    step("Previous", offset < total ? Math.max(0, offset - size) : lastPage, offset > 0),
    step("Next", offset + size, offset + size < total),
  );
}

// A form that leads to `place`, with one number more.
export function numberForm(label, field, action, place) {
  const kept = Object.entries(place).map(([name, value]) => element("input", { type: "hidden", name, value }));
  const input = element("input", { type: "number", min: 1, required: "", ...field });
  return element("form.inline", {}, kept, element("label", {}, label, input), element("button", {}, action));
}

export function tiles(...each) {
  const tile = ([id, label, value, note]) =>
    element(
      "div",
      {},
      element("dt", {}, label),
      element("dd", { id }, value),
      element("dd", { id: `${id}-note` }, note),
    );
  return element("dl.tiles", {}, each.filter(Boolean).map(tile));
}
