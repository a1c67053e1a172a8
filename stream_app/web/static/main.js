// Keeps the page's state, reads the server once a second and at each change, and answers the controls.

import { follow, get, getOrNull, token } from "./api.js";
import { drawChanges, drawNeeds, drawRanking } from "./board.js";
import { $, element, name, setChildren, setText, whole } from "./dom.js";
import { drawHealth } from "./health.js";

const PAGE_ROWS = 15;
const NEEDS_ROWS = 6;
const CHANGES_KEPT = 30;
const BOARDS_SHOWN = 50;
const POLL_MS = 1000;

// What the user asks for. It is replaced at each change, so an answer to an older question can be told apart.
let view = { board: boardInAddress(), search: "", offset: 0 };
const state = { status: null, page: null, needs: null, found: null, changes: [], failure: null, clockAhead: 0 };
let stream = new AbortController();
let refreshing = false;

function boardInAddress() {
  return new URLSearchParams(location.hash.slice(1)).get("board");
}

async function read({ board, search, offset }) {
  const [status, page, needs, found] = await Promise.all([
    get("status"),
    board && getOrNull("boards/-", { board, search, offset, limit: PAGE_ROWS }),
    board && getOrNull("boards/-/needs", { board, limit: NEEDS_ROWS }),
    board && search ? getOrNull("boards/-/items/-", { board, item: search }) : null,
  ]);
  return { status, page, needs, found, failure: null, clockAhead: status.now - Date.now() / 1000 };
}

async function refresh() {
  if (refreshing || document.hidden || $("token-dialog").open) return;
  refreshing = true;
  try {
    if (!view.board) await chooseFirstBoard();
    for (let asked; asked !== view; ) {
      asked = view;
      const answer = await read(asked);
      if (asked !== view) continue;
      if (view.offset && !answer.page?.top.length) view = { ...view, offset: 0 }; // the board shrank
      else Object.assign(state, answer);
    }
  } catch (failure) {
    state.failure = failure;
    if (failure.status === 401) askForToken();
  }
  refreshing = false;
  draw();
}

function draw() {
  const shown = { ...state, search: view.search, now: Date.now() / 1000 + state.clockAhead };
  drawHealth(shown);
  if (!state.status) return;
  drawRanking(shown);
  drawNeeds(state.needs);
  drawChanges(state.changes);
}

function ask(change) {
  view = { ...view, offset: 0, ...change };
  refresh();
}

async function chooseFirstBoard() {
  const { boards } = await get("boards");
  if (boards.length && !view.board) showBoard(boards.includes("all") ? "all" : boards[0]);
}

function showBoard(board) {
  Object.assign(state, { page: null, needs: null, found: null, changes: [] });
  setText("board-name", board ?? "none");
  document.title = board ? `${board} · Pundit Stream` : "Pundit Stream";
  ask({ board });
  listen();
}

// A hidden tab lets go of its stream: a browser allows only a few connections to one server.
function listen() {
  stream.abort();
  stream = new AbortController();
  if (!view.board || document.hidden) return;
  follow(view.board, CHANGES_KEPT, stream.signal, (change) => {
    if (state.changes.some(({ id }) => id === change.id)) return;
    state.changes = [change, ...state.changes].sort((a, b) => b.version - a.version).slice(0, CHANGES_KEPT);
    refresh();
  });
}

function askForToken() {
  const refused = token.get() ? "That token was refused. " : "";
  setText("token-note", `${refused}Enter the value of the setting http.token. Only this tab keeps it.`);
  $("token-dialog").showModal();
}

async function listBoards() {
  const search = $("board-search").value;
  const answer = await get("boards", { search, limit: BOARDS_SHOWN }).catch(() => null);
  if (search !== $("board-search").value) return;
  const link = (board) =>
    element("a", { href: `#${new URLSearchParams({ board })}`, "aria-current": board === view.board }, name(board));
  setChildren("boards", answer?.boards.map((board) => element("li", {}, link(board))) ?? []);
  setText("boards-note", answer ? boardsNote(answer) : "The boards cannot be read now.");
}

function boardsNote({ total, boards }) {
  if (total === 0) return "No board matches.";
  return total > boards.length ? `${whole(total - boards.length)} more: type to narrow the list.` : "";
}

function pickBoard() {
  $("board-dialog").showModal();
  $("board-search").select();
  listBoards();
}

function turnPage(button, step) {
  if (button.ariaDisabled !== "true") ask({ offset: Math.max(0, state.page.offset + step) });
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const { dataset } = document.documentElement;
  dataset.theme = (dataset.theme || system) === "dark" ? "light" : "dark";
  localStorage.setItem("theme", dataset.theme);
}

$("search").oninput = () => ask({ search: $("search").value });
$("previous").onclick = () => turnPage($("previous"), -PAGE_ROWS);
$("next").onclick = () => turnPage($("next"), PAGE_ROWS);
$("theme").onclick = switchTheme;
$("board-button").onclick = pickBoard;
$("board-search").oninput = listBoards;
$("boards").onclick = () => $("board-dialog").close();
$("board-dialog").onkeydown = (event) => {
  const stops = [$("board-search"), ...$("boards").querySelectorAll("a")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) stops[stops.indexOf(event.target) + step]?.focus();
  else if (event.key === "Enter" && event.target === stops[0]) stops[1]?.click();
  else return;
  event.preventDefault();
};
$("token-dialog").onsubmit = () => token.set($("token").value);
$("token-dialog").onclose = refresh;
document.onkeydown = (event) => {
  const shortcut = { "/": () => $("search").focus(), b: pickBoard }[event.key];
  if (!shortcut || event.target.closest("input, dialog[open]") || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  shortcut();
};
document.onvisibilitychange = () => {
  listen();
  refresh();
};
window.onhashchange = () => showBoard(boardInAddress());

document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
showBoard(view.board);
setInterval(refresh, POLL_MS);
