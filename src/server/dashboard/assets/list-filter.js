// Which apps the list shows, and in what order.

/** @import { Attention, SetSummary, Summary } from "./types.js" */
import { clusterName } from "./format.js";
import { holdWords } from "./pause.js";
import { parameter } from "./router.js";

/** Worst first. @type {Attention[]} */
export const ATTENTIONS = ["Broken", "Waiting", "Busy", "Fine"];

/** The menus, each under its name in the query. @type {{name: string, any: string, of: (app: Summary) => string}[]} */
export const FACETS = [
  { name: "health", any: "Any health", of: (app) => app.health },
  { name: "sync", any: "Any sync", of: (app) => app.sync },
  { name: "project", any: "Any project", of: (app) => app.project },
  { name: "cluster", any: "Any cluster", of: (app) => clusterName(app.destination) },
];

const collator = new Intl.Collator(undefined, { numeric: true });

/** What the search looks in. @param {Summary} app */
const wordsOf = (app) => [
  ...[app.name, app.project, app.destinationNamespace, app.path, app.note, app.set ?? "", app.pause?.reason ?? ""],
  ...[app.attention, app.health, app.automated ? "automated" : "manual", ...holdWords(app)],
  ...Object.entries(app.labels).map(([name, value]) => `${name}=${value}`),
];

/** @param {string[]} words */
function isSought(words) {
  const text = words.join(" ").toLowerCase();
  return parameter("q")
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}

/** The apps that the search and the menus let through. @param {Summary[]} apps */
export function matching(apps) {
  const chosen = FACETS.map(({ name, of }) => ({ of, value: parameter(name) })).filter(({ value }) => value);
  return apps.filter((app) => isSought(wordsOf(app)) && chosen.every(({ of, value }) => of(app) === value));
}

/** Likewise for sets, which have nothing that the menus ask about. @param {SetSummary[]} sets */
export function matchingSets(sets) {
  if (FACETS.some(({ name }) => parameter(name))) return [];
  return sets.filter(({ name, note, attention }) => isSought([name, note, attention]));
}

/** @param {Summary | SetSummary} a @param {Summary | SetSummary} b */
export const worstFirst = (a, b) =>
  ATTENTIONS.indexOf(a.attention) - ATTENTIONS.indexOf(b.attention) ||
  collator.compare(a.name, b.name) ||
  collator.compare(a.namespace, b.namespace);
