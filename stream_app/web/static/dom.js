// Elements and formats. Strings only ever become text nodes, so no id or board name is read as HTML.

export const $ = (id) => document.getElementById(id);

// `tag` is a name with classes, such as "span.muted". Keys of `attributes` that start with -- are CSS variables.
export function element(tag, attributes, ...children) {
  const [name, ...classes] = tag.split(".");
  const made = document.createElement(name);
  made.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("--")) made.style.setProperty(key, value);
    else made.setAttribute(key, value);
  }
  made.append(...children);
  return made;
}

// Both setters leave alone what has not changed, so that a selection or a screen reader is not disturbed.
export function setText(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

export function setChildren(id, children) {
  const parent = $(id);
  children.forEach((child, place) => {
    const old = parent.children[place];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.children.length > children.length) parent.lastChild.remove();
}

export const name = (text) => element("bdi.name", { title: text }, text);
export const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
export const compact = (number) => (number < 1e6 ? whole(number) : millions(number));
export const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const millions = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

export function percent(probability) {
  if (probability > 0 && probability < 0.0005) return "<0.1%";
  if (probability < 1 && probability >= 0.9995) return ">99.9%";
  return `${(100 * probability).toFixed(1)}%`;
}

export function span(seconds) {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= size) ?? [1, "s"];
  return seconds < 1 ? "<1 s" : `${Math.floor(seconds / size)} ${unit}`;
}
