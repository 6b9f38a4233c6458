// Open pull requests: the list, and the page of one.

/** @import { Page } from "./main.js" */
/** @import { PullName } from "./router.js" */
/** @import { Status } from "./status.js" */
/** @import { Fleet } from "./stream.js" */
/** @import { OpenPull, PullPlan } from "./types.js" */
import { fetchPullPlan } from "./api.js";
import { h, patch } from "./dom.js";
import { Feed } from "./feed.js";
import { shortRepo, shortRevision } from "./format.js";
import { pullPlanView } from "./pull-plan.js";
import { pullPath } from "./router.js";
import { badge, mark, tone } from "./status.js";
import { empty, loading, outsideLink, showFeed } from "./widgets.js";

/** Worst first. @type {Record<OpenPull["state"], Status>} */
const STATUSES = { Failed: "Failed", Error: "Error", Waiting: "Pending", Passed: "Passed", Skipped: "Skipped" };

/** @param {OpenPull} pull */
const rank = (pull) => Object.keys(STATUSES).indexOf(pull.state);

/** @param {OpenPull[]} pulls */
export const pullsLink = (pulls) => pulls.length > 0 && h("a", { href: "/pulls" }, `Pull requests (${pulls.length})`);

/** @param {...(HTMLElement | string)} rest */
const crumbs = (...rest) =>
  h("nav", { class: "crumbs", "aria-label": "Breadcrumb" }, h("a", { href: "/" }, "Applications"), rest);

/** @returns {Page} */
export function pullsPage() {
  const element = h("div", "page");
  /** @param {Fleet} fleet */
  function show({ pulls, live }) {
    document.title = "Pull requests · Skiff";
    const sorted = (pulls ?? []).toSorted((a, b) => rank(a) - rank(b) || b.number - a.number);
    const none = empty("No open pull requests", "Those of a repository whose Secret names its forge appear here.");
    patch(
      element,
      h("header", "app-header", crumbs(), h("div", "heading", h("h1", {}, "Pull requests"))),
      sorted.length > 0 && h("ul", { id: "pulls", class: "card list pulls" }, sorted.map(row)),
      sorted.length === 0 && (live && pulls ? none : loading("Waiting for data…")),
    );
  }
  return { element, show };
}

/** @param {OpenPull} pull */
function row(pull) {
  const status = STATUSES[pull.state];
  const what = h(
    "span",
    "what",
    mark(status),
    h("span", "title", h("strong", {}, pull.title)),
    h("span", "note", `${shortRepo(pull.repository)} #${pull.number} by ${pull.author}`),
    pull.summary && h("span", { class: "note", title: pull.summary }, pull.summary),
  );
  const link = h("a", { class: `row ${tone(status)}`, href: pullPath(pull) }, what);
  return h("li", { "data-key": pullPath(pull), "data-state": pull.state }, link);
}

/** @param {PullName} name @returns {Page} */
export function pullPage(name) {
  const element = h("div", "page");
  const plan = new Feed(() => fetchPullPlan(name), draw);
  /** @type {Fleet} */
  let fleet;
  /** @type {OpenPull | undefined} */
  let pull;

  function draw() {
    if (!pull) return patch(element, fleet.live && fleet.pulls ? missing(name) : loading("Waiting for data…"));
    // While a new plan is made, the last one is of other commits.
    const isPlanned = pull.state !== "Waiting" && pull.state !== "Skipped";
    const awaited = pull.hasPlan && loading("Making its plan again…");
    const apps = isPlanned && showFeed(plan, (value) => (value ? pullPlanView(value, fleet) : awaited));
    patch(element, header(pull), verdict(pull, isPlanned ? plan.value : null), apps);
  }

  /** @param {Fleet} current */
  function show(current) {
    const before = JSON.stringify(pull);
    fleet = current;
    pull = fleet.pulls?.find((it) => it.repository === name.repository && it.number === name.number);
    document.title = `Pull request #${name.number} · Skiff`;
    if (JSON.stringify(pull) !== before) {
      plan.value = undefined;
      if (pull) plan.reload().then(draw);
    }
    draw();
  }

  // The plan can change while the stream's summary does not: the base branch moves, or a dropped plan is made again.
  return { element, show, tick: () => void (pull && plan.reload()) };
}

/** @param {OpenPull} pull */
function header({ repository, number, title, author, url, head, state }) {
  const link = outsideLink(url, `${shortRepo(repository)} #${number}`);
  return h(
    "header",
    "app-header",
    crumbs("/", h("a", { href: "/pulls" }, "Pull requests")),
    h("div", "heading", h("h1", {}, title), h("div", "states", badge(STATUSES[state]))),
    h("p", "dim origin", link, ` by ${author}, at `, h("code", {}, shortRevision(head))),
  );
}

/** @param {OpenPull} pull @param {PullPlan | null | undefined} plan */
function verdict({ state, summary }, plan) {
  const status = state === "Passed" && plan?.needsCheck ? "Waiting" : STATUSES[state];
  // A plan that was made again for this page must not contradict the status on the forge.
  const explains = plan && (state === "Passed" || plan.needsCheck);
  const words = h(
    "div",
    {},
    h("h2", { "aria-live": "polite" }, explains ? plan.headline : summary || "Waiting for its plan"),
    explains && plan.tally && h("small", {}, `Apps: ${plan.tally}`),
  );
  return h(
    "section",
    { class: `card pull-verdict ${tone(status)}`, "data-key": "verdict" },
    h("div", "verdict", mark(status), words),
  );
}

/** @param {PullName} name */
const missing = ({ number }) =>
  empty(
    `There is no open pull request #${number}`,
    "It may have been merged or closed, or your roles do not let you see its apps. ",
    h("a", { href: "/pulls" }, "See all pull requests"),
  );
