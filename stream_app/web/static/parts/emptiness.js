// Why a board has no rows, or is not there at all, and what to do about it.

import { link } from "../address.js";
import { watch } from "../answers.js";
import { element } from "../dom.js";
import { plural, whole } from "../format.js";
import { isAllRejected } from "../health.js";
import { code, empty, itemLink } from "./blocks.js";

const NOT_COUNTED = {
  filtered: "did not pass input.filter",
  ignored: "had an action that is ignored: see input.actions",
  unrated: "had no rating, or one in input.unrated",
  rejected: "could not be read: the Service tab has the reasons",
};
const TAKEN_AWAY = {
  hidden: "hidden (“pundit show” undoes that)",
  excluded: "excluded (“pundit exclusions” lists them)",
  retracted: "retracted",
  erased: "erased",
};

// For a board whose page could not be read.
export function whyMissing(board, error, service) {
  if (error && error.status !== 404) return empty(`The board cannot be read now. ${error.message}`);
  if (!service.status.boards) return empty(whyNothingCounts(service) ?? "No board has been published yet.");
  if (!board) return empty("Reading…");
  const skipped = service.status.boards_skipped > 0 && ` If it should be there: ${skips(service.status)}`;
  const choose = element("button.opens-picker", { type: "button" }, "Choose a board");
  const waiting = !service.health.isCurrent && " If it is new, its ratings may be waiting: see the notice above.";
  return empty("There is no board “", element("bdi", {}, board), "”. Check its spelling.", waiting || skipped, choose);
}

// For a page with no ranked item.
export function whyEmpty(page, service) {
  const { status } = service;
  if (page.ratings) return empty(tooFew(page));
  const cause = whyNothingCounts(service);
  if (cause) return empty(cause);
  const causes = [
    !page.items &&
      status.unlisted > 0 &&
      `The catalogue lacks ${plural(status.unlisted, "rated item")}, and only listed items are shown.`,
    (page.window || page.half_life) && "No rating on it is recent enough.",
    takenAway(status),
  ].filter(Boolean);
  const otherwise = page.items
    ? `None of its ${plural(page.items, "item")} has a rating yet.`
    : "No rating belongs to it.";
  return empty(`This board is empty. ${causes.join(" ") || otherwise}`);
}

// The causes that lie before any one board.
function whyNothingCounts({ status, health }) {
  const { outcomes } = status;
  if (isAllRejected(status))
    return `All ${plural(outcomes.rejected, "record")} so far were rejected. The Service tab says what to do.`;
  if (!health.isCurrent) return "Nothing is ranked here so far, but ratings may be waiting: see the notice above.";
  if (outcomes.rated || outcomes.before_migration)
    return !status.boards && status.boards_skipped ? skips(status) : null;
  const lost = Object.keys(NOT_COUNTED).filter((outcome) => outcomes[outcome]);
  if (!lost.length) return ["No ratings yet. Send some with ", code("pundit send FILE"), "."];
  const fates = lost.map((outcome) => `${plural(outcomes[outcome], "record")} ${NOT_COUNTED[outcome]}.`);
  return [`No rating has counted. ${fates.join(" ")} Try other settings with `, code("pundit check"), "."];
}

function skips(status) {
  const times = plural(status.boards_skipped, "time");
  return `A board was skipped ${times}, since a rating lacked the field that its name in input.boards needs.`;
}

function takenAway({ outcomes }) {
  const ways = Object.keys(TAKEN_AWAY)
    .filter((outcome) => outcomes[outcome])
    .map((outcome) => TAKEN_AWAY[outcome]);
  return ways.length > 0 && `Items or ratings have been ${ways.join(", or ")}.`;
}

function tooFew({ board, closest, min_ratings: least, requests }) {
  const [item, ratings] = closest[0] ?? [];
  const titled = item && (watch("boards/-/items/-", { board, item }, { seconds: 10 }).data ?? { item });
  return [
    `No item has the ${plural(least, "rating")} needed to be ranked yet. `,
    item && [itemLink(titled), ` is closest, with ${whole(ratings)}. `],
    ["A lower ", code("ranking.min_ratings"), ", or ", code('ranking.model = "score"'), ", ranks sooner."],
    requests && element("a.button", { href: link({ page: "needs" }) }, "See what needs ratings"),
  ];
}
