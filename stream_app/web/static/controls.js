// Answers the search field, the pages' forms and buttons, the theme switch and the token's dialog.

import { address, amend, go } from "./address.js";
import { forgetAll } from "./answers.js";
import { token } from "./api.js";
import { $, patch } from "./dom.js";

const TYPING_MS = 150;

export function listenToControls(draw) {
  listenToSearch(draw);
  $("page").onsubmit = (event) => {
    event.preventDefault();
    const { rank, ...fields } = Object.fromEntries(new FormData(event.target));
    go(rank ? { ...fields, offset: rank - 1 } : fields);
  };
  $("page").addEventListener("click", ({ target }) => target.matches(".copy") && copy(target.previousElementSibling));
  $("theme").onclick = switchTheme;
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
  $("token-dialog").onsubmit = () => {
    token.set($("token").value.trim());
    $("token").value = "";
    forgetAll();
  };
}

export function onShortcut(key, act) {
  document.addEventListener("keydown", (event) => {
    if (event.key !== key || event.target.closest("input, dialog[open]")) return;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    act();
  });
}

function listenToSearch(draw) {
  const field = $("search");
  let pause;
  const search = () => {
    clearTimeout(pause);
    if (address().search && field.value) amend({ search: field.value });
    else if (address().search || field.value) go({ search: field.value });
    draw();
  };
  const follow = () => {
    clearTimeout(pause);
    field.value = address().search ?? "";
  };
  field.oninput = () => {
    clearTimeout(pause);
    pause = setTimeout(search, TYPING_MS);
  };
  field.addEventListener("keydown", ({ key }) => key === "Enter" && search());
  addEventListener("popstate", follow);
  follow();
  onShortcut("/", () => field.select());
}

// Plain HTTP to another host has no clipboard, and then the text is at least selected.
function copy(code) {
  getSelection().selectAllChildren(code);
  navigator.clipboard?.writeText(code.textContent);
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const { dataset } = document.documentElement;
  dataset.theme = (dataset.theme || system) === "dark" ? "light" : "dark";
  localStorage.setItem("theme", dataset.theme);
}

export const isAskingForToken = () => $("token-dialog").open;

export function askForToken() {
  const refused = token.get() ? "That token was refused. " : "";
  token.forget();
  patch($("token-note"), `${refused}Enter the value of the setting http.token. Only this tab keeps it.`);
  $("token-dialog").showModal();
}
