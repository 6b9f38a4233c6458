// The rows of the list. A row is drawn again only when its app has changed.

/** @import { Fleet } from "./stream.js" */
/** @import { Summary } from "./types.js" */
import { arrange, h, patch } from "./dom.js";
import { ago, clusterName, shortRevision, shortRevisions } from "./format.js";
import { holdTags } from "./pause.js";
import { appPath } from "./router.js";
import { badge, mark, tone } from "./status.js";
import { appKey } from "./stream.js";
import { tag } from "./widgets.js";

const COLUMNS = ["Application", "Health", "Sync", "Destination", "Deployed", "Synced"];

/** @param {string} home the namespace that goes without saying */
export function listRows(home) {
  const list = h("ul", { id: "apps", "aria-label": "Applications" });
  const head = h(
    "div",
    { class: "row head", "aria-hidden": "true" },
    COLUMNS.map((name) => h("span", {}, name)),
  );
  const element = h("div", "card list", head, list);
  /** @type {Map<string, {item: HTMLElement, app: Summary}>} */
  const drawn = new Map();

  /** @param {Summary} app */
  function itemOf(app) {
    const known = drawn.get(appKey(app));
    const item = known?.item ?? h("li", { "data-app": app.name });
    if (known?.app !== app) patch(item, row(app, home));
    drawn.set(appKey(app), { item, app });
    return item;
  }

  /** @param {Summary[]} shown @param {Fleet} fleet */
  function show(shown, fleet) {
    for (const key of drawn.keys()) if (!fleet.apps.has(key)) drawn.delete(key);
    arrange(list, shown.map(itemOf));
    element.hidden = shown.length === 0;
  }

  return { element, show };
}

/** @param {Summary} app @param {string} home */
function row(app, home) {
  const name = h("strong", {}, app.namespace !== home && h("span", "dim", `${app.namespace}/`), app.name);
  const deployed = app.deployed.map(({ revision }) => revision);
  const title = h(
    "span",
    "title",
    name,
    !app.automated && tag("manual"),
    holdTags(app),
    app.deleting && tag("deleting", "bad"),
  );
  const note = app.note && h("span", { class: "note", title: app.note }, app.note);
  const cluster = clusterName(app.destination);
  return h(
    "a",
    { class: `row ${tone(app.attention)}`, href: appPath(app) },
    h("span", "what", mark(app.attention), title, note),
    badge(app.health),
    badge(app.sync),
    h("span", "where", cluster !== "in-cluster" && `${cluster} / `, app.destinationNamespace),
    h(
      "code",
      { class: "revision", title: shortRevisions(deployed) },
      shortRevision(deployed[0] ?? ""),
      deployed.length > 1 && ` +${deployed.length - 1}`,
    ),
    h("span", "when", ago(app.syncedAt) ?? "never"),
  );
}
