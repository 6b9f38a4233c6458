// All apps at a glance.

/** @import { Page } from "./main.js" */
/** @import { Fleet } from "./stream.js" */
/** @import { Attention, Session, Summary } from "./types.js" */
import { h, patch } from "./dom.js";
import { count } from "./format.js";
import { icon } from "./icons.js";
import { ATTENTIONS, FACETS, matching, matchingSets, worstFirst } from "./list-filter.js";
import { listRows } from "./list-rows.js";
import { pullsLink } from "./pulls.js";
import { parameter, setParameter } from "./router.js";
import { setList } from "./sets.js";
import { badge, tone } from "./status.js";
import { empty, loading, select } from "./widgets.js";

/** @type {Record<Attention, string>} */
const MEANINGS = {
  Broken: "failed or degraded",
  Waiting: "paused, or needs you",
  Busy: "rolling out",
  Fine: "nothing to do",
};

/** @param {Session} session @returns {Page} */
export function listPage(session) {
  const total = h("span", { class: "dim", role: "status" });
  const tiles = h("div", { class: "tiles", role: "group", "aria-label": "Filter by state" });
  const [menus, nothing] = [h("div", "menus"), h("div")];
  const [urgentSets, otherSets] = [h("div"), h("div")];
  const rows = listRows(session.namespace);
  /** @type {HTMLInputElement} */
  const search = h("input", {
    id: "search",
    type: "search",
    placeholder: "Search apps",
    "aria-label": "Search apps",
    "aria-keyshortcuts": "/",
    autocomplete: "off",
    oninput: () => setParameter("q", search.value),
  });
  const searchBox = h("div", "search", icon("search"), search, h("kbd", { "aria-hidden": "true" }, "/"));
  const pulls = h("span", "pulls-link");
  const heading = h("div", "heading", h("h1", {}, "Applications"), total, pulls);

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    if (event.target === search) {
      if (event.key === "Enter") rows.element.querySelector("a")?.click();
    } else if (event.key === "/" && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      search.focus();
      search.select();
    }
  }

  /** @param {Fleet} fleet */
  function show(fleet) {
    const all = [...fleet.apps.values()];
    const isKnown = fleet.live || all.length > 0;
    const [found, state] = [matching(all), parameter("state")];
    const shown = found.filter((app) => !state || app.attention === state).sort(worstFirst);
    const foundSets = matchingSets(fleet.sets ?? []);
    const sets = foundSets.filter((set) => !state || set.attention === state);
    // A set counts only while it needs a look, so that Fine is the number of apps that are.
    const counted = [...found, ...foundSets.filter(isUrgent)];
    const broken = [...all, ...(fleet.sets ?? [])].filter((it) => it.attention === "Broken").length;
    document.title = broken ? `${broken} broken · Skiff` : "Skiff";
    if (search.value !== parameter("q")) search.value = parameter("q");
    patch(
      total,
      isKnown && [shown.length < all.length && `${shown.length} of `, count(all.length, "app")],
      isKnown && !fleet.live && ", as last seen",
    );
    patch(pulls, pullsLink(fleet.pulls ?? []));
    patch(tiles, isKnown && ATTENTIONS.map((attention) => tile(attention, counted, fleet.live)));
    patch(
      menus,
      FACETS.map((facet) => menu(facet, all)),
    );
    patch(urgentSets, setList(sets.filter(isUrgent)));
    patch(otherSets, setList(sets.filter((set) => !isUrgent(set))));
    patch(
      nothing,
      isKnown ? shown.length + sets.length === 0 && noApps(all.length, session) : loading("Waiting for data…"),
    );
    rows.show(shown, fleet);
  }

  document.addEventListener("keydown", onKey);
  return {
    element: h(
      "div",
      "page",
      heading,
      tiles,
      h("div", "filters", searchBox, menus),
      urgentSets,
      rows.element,
      otherSets,
      nothing,
    ),
    show,
    close: () => document.removeEventListener("keydown", onKey),
  };
}

/** @param {{attention: Attention}} set */
const isUrgent = ({ attention }) => attention !== "Fine";

/** @param {Attention} attention @param {{attention: Attention}[]} counted @param {boolean} live */
function tile(attention, counted, live) {
  const number = counted.filter((it) => it.attention === attention).length;
  const pressed = parameter("state") === attention;
  const attributes = {
    type: "button",
    class: `tile card ${tone(attention)} ${number ? "" : "none"}`,
    "data-key": attention,
    "aria-pressed": String(pressed),
    onclick: () => setParameter("state", pressed ? "" : attention),
  };
  return h(
    "button",
    attributes,
    h("strong", {}, live ? String(number) : `${number}?`),
    badge(attention),
    h("small", {}, live ? MEANINGS[attention] : "as last seen"),
  );
}

/** @param {(typeof FACETS)[number]} facet @param {Summary[]} apps */
function menu({ name, any, of }, apps) {
  const chosen = parameter(name);
  const values = [...new Set([chosen, ...apps.map(of)])].filter(Boolean).sort();
  if (values.length < 2 && !chosen) return null;
  const options = values.map((value) => /** @type {[string, string]} */ ([value, value]));
  return select(`Filter by ${name}`, [["", any], ...options], chosen, (value) => setParameter(name, value));
}

/** @param {number} existing @param {Session} session */
function noApps(existing, { namespace, restricted, user }) {
  if (existing > 0) return empty("No app matches", h("a", { href: "/" }, "Clear the search and filters"));
  if (restricted) {
    return empty("No apps that you may see", `Ask an administrator to give ${user} a role in argocd-rbac-cm.`);
  }
  return empty(
    "No apps yet",
    "Create an Application in the namespace ",
    h("code", {}, namespace),
    " and it appears here.",
  );
}
