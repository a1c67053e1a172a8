// Elements. Strings only ever become text nodes, so no id, title or board name is read as HTML.

export const $ = (id) => document.getElementById(id);

// `tag` is a name with classes, such as "span.muted". Keys of `attributes` that start with -- are CSS variables.
// Children may be lists, and those that are false or missing are left out.
export function element(tag, attributes, ...children) {
  const [name, ...classes] = tag.split(".");
  const made = document.createElement(name);
  if (classes.length) made.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("--")) made.style.setProperty(key, value);
    else made.setAttribute(key, value);
  }
  made.append(...present(children));
  return made;
}

const present = (children) => children.flat(Infinity).filter(Boolean);

// Changes only what differs, so that focus, a selection, typed text and a screen reader are not disturbed.
export function patch(parent, ...children) {
  const wanted = present(children).map((child) => (child instanceof Node ? child : new Text(child)));
  wanted.forEach((child, place) => {
    const old = parent.childNodes[place];
    if (!old) parent.append(child);
    else if (old.nodeName !== child.nodeName || old.nodeType === Node.TEXT_NODE) replace(old, child);
    else if (!old.isEqualNode(child)) update(old, child);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function replace(old, child) {
  if (!old.isEqualNode(child)) old.replaceWith(child);
}

function update(old, child) {
  for (const name of new Set([...old.getAttributeNames(), ...child.getAttributeNames()])) {
    if (name === "open" || old.getAttribute(name) === child.getAttribute(name)) continue; // the reader opens details
    if (name === "style")
      old.style.cssText = child.style.cssText; // the content security policy bars the attribute
    else if (child.hasAttribute(name)) old.setAttribute(name, child.getAttribute(name));
    else old.removeAttribute(name);
  }
  patch(old, [...child.childNodes]);
}
