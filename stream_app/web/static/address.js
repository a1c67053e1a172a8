// The address holds all that says what is on the screen, so that it can be shared, reloaded and gone back to.

const MOST_ROWS = 1e9;

export function address() {
  const fields = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const count = (text, most) => Math.min(Math.max(Math.floor(Number(text)) || 0, 0), most);
  return {
    ...fields,
    offset: count(fields.offset, MOST_ROWS),
    version: count(fields.version, Number.MAX_SAFE_INTEGER),
  };
}

// To a place on the present board, unless it names another.
export function link(place = {}) {
  const fields = Object.entries({ board: address().board, ...place }).filter(([, value]) => value);
  return `#${new URLSearchParams(fields)}`;
}

export function go(place) {
  location.hash = link(place);
}

// With no new step in the history.
export function amend(place) {
  history.replaceState(history.state, "", link(place));
}
