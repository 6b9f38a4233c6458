// All apps at a glance.

/** @import { Page } from "./main.js" */
/** @import { Apps } from "./stream.js" */
/** @import { Attention, Session, Summary } from "./types.js" */
import { h, patch } from "./dom.js";
import { count } from "./format.js";
import { icon } from "./icons.js";
import { ATTENTIONS, FACETS, matching, worstFirst } from "./list-filter.js";
import { listRows } from "./list-rows.js";
import { parameter, setParameter } from "./router.js";
import { badge, tone } from "./status.js";
import { empty, select } from "./widgets.js";

/** @type {Record<Attention, string>} */
const MEANINGS = {
  Broken: "failed or degraded",
  Waiting: "for a sync or approval",
  Busy: "rolling out",
  Fine: "nothing to do",
};

/** @param {Session} session @returns {Page} */
export function listPage(session) {
  const total = h("span", { class: "dim", role: "status" });
  const tiles = h("div", { class: "tiles", role: "group", "aria-label": "Filter by state" });
  const [menus, nothing] = [h("div", "menus"), h("div")];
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
  const heading = h("div", "heading", h("h1", {}, "Applications"), total);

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

  /** @param {Apps} apps */
  function show(apps) {
    const all = [...apps.values()];
    const [found, state] = [matching(all), parameter("state")];
    const shown = found.filter((app) => !state || app.attention === state).sort(worstFirst);
    const broken = all.filter((app) => app.attention === "Broken").length;
    document.title = broken ? `${broken} broken · Skiff` : "Skiff";
    if (search.value !== parameter("q")) search.value = parameter("q");
    patch(total, shown.length < all.length && `${shown.length} of `, count(all.length, "app"));
    patch(
      tiles,
      ATTENTIONS.map((attention) => tile(attention, found)),
    );
    patch(
      menus,
      FACETS.map((facet) => menu(facet, all)),
    );
    patch(nothing, shown.length === 0 && noApps(all.length, session.namespace));
    rows.show(shown, apps);
  }

  document.addEventListener("keydown", onKey);
  return {
    element: h("div", "page", heading, tiles, h("div", "filters", searchBox, menus), rows.element, nothing),
    show,
    close: () => document.removeEventListener("keydown", onKey),
  };
}

/** @param {Attention} attention @param {Summary[]} apps */
function tile(attention, apps) {
  const number = apps.filter((app) => app.attention === attention).length;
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
    h("strong", {}, String(number)),
    badge(attention),
    h("small", {}, MEANINGS[attention]),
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

/** @param {number} existing @param {string} namespace */
function noApps(existing, namespace) {
  if (existing > 0) return empty("No app matches", h("a", { href: "/" }, "Clear the search and filters"));
  return empty(
    "No apps yet",
    "Create an Application in the namespace ",
    h("code", {}, namespace),
    " and it appears here.",
  );
}
