// A new page starts at its top, and one that is gone back to where it was left.
// The browser cannot do that itself, since a page is drawn only once its answers have come.

import { $ } from "./dom.js";

const positions = new Map(); // by step of the history
let isArriving = false;

function nameTheStep() {
  if (!history.state) history.replaceState({ step: Math.random() }, "");
}

export function listenToScrolling() {
  history.scrollRestoration = "manual";
  nameTheStep();
  const remember = () => isArriving || positions.set(history.state?.step, scrollY);
  addEventListener("scroll", remember);
  addEventListener("click", remember, true); // a scroll is told only at the next frame, which may be after the click
  addEventListener("popstate", () => {
    isArriving = true;
    nameTheStep();
  });
}

export function arrive() {
  if (!isArriving) return;
  isArriving = false;
  const heading = $("page").querySelector("h2");
  if (document.activeElement !== $("search")) heading?.focus({ preventScroll: true });
  if (positions.has(history.state.step)) scrollTo(0, positions.get(history.state.step));
  else if (heading?.getBoundingClientRect().top < 0) heading.closest("section").scrollIntoView();
}
