// The dialog for choosing a board.

import { address, link } from "./address.js";
import { request } from "./api.js";
import { onShortcut } from "./controls.js";
import { $, element, patch } from "./dom.js";
import { whole } from "./format.js";

const BOARDS_SHOWN = 50;

export function listenToPicker() {
  onShortcut("b", open);
  document.addEventListener("click", ({ target }) => target.closest(".opens-picker") && open());
  $("board-search").oninput = list;
  $("boards").onclick = () => $("board-dialog").close();
  $("board-dialog").onkeydown = (event) => {
    const stops = [$("board-search"), ...$("boards").querySelectorAll("a")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) stops[stops.indexOf(event.target) + step]?.focus();
    else if (event.key === "Enter" && event.target === stops[0]) chooseFirst();
    else return;
    event.preventDefault();
  };
}

function open() {
  $("board-search").value = "";
  $("board-dialog").showModal();
  list();
}

// The list on the screen may be for fewer letters than were typed, so this waits for the right one.
async function chooseFirst() {
  if ((await list()) && $("board-dialog").open) $("boards").querySelector("a")?.click();
}

// Returns whether the list is now that for the typed text.
async function list() {
  const typed = $("board-search").value;
  const answer = await request("boards", { search: typed.trim(), limit: BOARDS_SHOWN }).catch(() => null);
  if (typed !== $("board-search").value) return false;
  patch($("boards"), answer?.boards.map(entry));
  patch($("boards-note"), answer ? note(answer) : "The boards cannot be read now.");
  return true;
}

function entry(board) {
  const { page, board: present } = address();
  const href = link({ board, page: ["needs", "plan"].includes(page) && page });
  return element("li", {}, element("a", { href, "aria-current": board === present }, element("bdi", {}, board)));
}

function note({ total, boards }) {
  if (total === 0) return "No board matches.";
  return total > boards.length ? `${whole(total - boards.length)} more: type to narrow the list.` : "";
}
