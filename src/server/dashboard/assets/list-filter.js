// Which apps the list shows, and in what order.

/** @import { Attention, Summary } from "./types.js" */
import { clusterName } from "./format.js";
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

/** The apps that the search and the menus let through. @param {Summary[]} apps */
export function matching(apps) {
  const words = parameter("q").toLowerCase().split(/\s+/);
  const chosen = FACETS.map(({ name, of }) => ({ of, value: parameter(name) })).filter(({ value }) => value);
  return apps.filter((app) => {
    const text = [app.name, app.project, app.destinationNamespace, app.path, app.note].join(" ").toLowerCase();
    return words.every((word) => text.includes(word)) && chosen.every(({ of, value }) => of(app) === value);
  });
}

/** @param {Summary} a @param {Summary} b */
export const worstFirst = (a, b) =>
  ATTENTIONS.indexOf(a.attention) - ATTENTIONS.indexOf(b.attention) ||
  collator.compare(a.name, b.name) ||
  collator.compare(a.namespace, b.namespace);
