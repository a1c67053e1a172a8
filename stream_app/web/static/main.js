// Draws the page that the address names, whenever the address changes, an answer arrives or a moment has passed.

import { address, amend } from "./address.js";
import { arrivals, forgetUnused, outageSince, watch } from "./answers.js";
import { askForToken, isAskingForToken, listenToControls } from "./controls.js";
import { $, patch } from "./dom.js";
import { drawFrame } from "./frame.js";
import { judge } from "./health.js";
import { alertsPage } from "./pages/alerts.js";
import { itemPage } from "./pages/item.js";
import { needsPage } from "./pages/needs.js";
import { planPage } from "./pages/plan.js";
import { rankingPage } from "./pages/ranking.js";
import { searchPage } from "./pages/search.js";
import { servicePage } from "./pages/service.js";
import { listenToPicker } from "./picker.js";
import { arrive, listenToScrolling } from "./scrolling.js";

const DRAW_MS = 250;
// Each takes the address and the service's state, and returns its elements, or nothing while it waits for an answer.
const PAGES = {
  ranking: rankingPage,
  item: itemPage,
  search: searchPage,
  needs: needsPage,
  plan: planPage,
  alerts: alertsPage,
  service: servicePage,
};

let outage; // that the last drawing met
let drawnPage;

function pageOf({ item, search, page }) {
  if (item) return "item";
  if (search) return "search";
  return ["needs", "plan", "alerts", "service"].includes(page) ? page : "ranking";
}

function draw() {
  if (document.hidden || isAskingForToken()) return;
  const began = performance.now();
  const { data, readAt, error } = watch("status");
  const status = data && { ...data, now: data.now + (began - readAt) / 1000 }; // ages grow during an outage too
  if (status && !address().board) chooseFirstBoard();
  const place = address();
  const page = pageOf(place);
  const service = { status, health: judge(status, error, outage) };
  drawFrame(place, page, service);
  if (error?.status === 401) return askForToken();
  if (status) show(page, PAGES[page](place, service));
  outage = outageSince(began);
  forgetUnused();
}

function show(page, content) {
  $("page").ariaBusy = !content;
  if (!content) return;
  if (page !== drawnPage) $("page").replaceChildren();
  drawnPage = page;
  $("page").className = page;
  patch($("page"), content);
  arrive();
}

function chooseFirstBoard() {
  const first = watch("boards", { limit: 1 }).data?.boards[0];
  const named = watch("boards", { search: "all", limit: 1 }).data;
  if (first && named) amend({ ...address(), board: named.boards[0] === "all" ? "all" : first });
}

listenToScrolling();
listenToControls(draw);
listenToPicker();
arrivals.addEventListener("answer", draw);
addEventListener("hashchange", draw);
document.addEventListener("visibilitychange", draw);
setInterval(draw, DRAW_MS);
draw();
