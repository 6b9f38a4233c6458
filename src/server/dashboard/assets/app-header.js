// An app's name, state and actions, and where it comes from and goes to.

/** @import { Content } from "./dom.js" */
/** @import { Detail, Source, Summary } from "./types.js" */
import { revisionLink, sourceLines } from "./commits.js";
import { h } from "./dom.js";
import { ago, clusterName, shortRepo, shortRevision } from "./format.js";
import { holdTags } from "./pause.js";
import { badge } from "./status.js";
import { outsideLink, tag } from "./widgets.js";

/** @param {Summary} app @param {Detail | undefined} detail @param {Content} actions @param {HTMLElement[]} owners */
export function headerView(app, detail, actions, owners) {
  const project = h("a", { href: `/?${new URLSearchParams({ project: app.project })}`, title: "Project" }, app.project);
  const crumbs = h(
    "nav",
    { class: "crumbs", "aria-label": "Breadcrumb" },
    h("a", { href: "/" }, "Applications"),
    "/",
    project,
  );
  const states = h(
    "div",
    "states",
    badge(app.health),
    badge(app.sync),
    holdTags(app),
    app.deleting && tag("deleting", "bad"),
  );
  const heading = h("div", "heading", h("h1", {}, app.name), states, h("div", "actions", actions));
  return h("header", "app-header", crumbs, heading, facts(app, detail, owners));
}

/** @param {Summary} app @param {Detail | undefined} detail @param {HTMLElement[]} owners */
function facts(app, detail, owners) {
  const sources = detail?.sources ?? [{ ...app, chart: "" }];
  const urls = detail?.commitUrls ?? {};
  const isAhead = app.revision && app.sync !== "Synced" && app.revision !== app.deployed[0]?.revision;
  return h(
    "dl",
    "facts",
    fact("Source", sources.map(source)),
    fact("Deployed", app.deployed.length > 0 ? sourceLines(urls, app.deployed) : "nothing yet"),
    isAhead && fact("Not deployed", revisionLink(urls, app.repoUrl, app.revision)),
    fact("Destination", [clusterName(app.destination), app.destinationNamespace].filter(Boolean).join(" / ")),
    fact("Policy", app.automated ? "Automated" : "Manual", detail?.prunes && ", prunes"),
    fact("Synced", ago(app.syncedAt) ?? "never"),
    owners.length > 0 && fact("Managed by", owners),
    app.urls.length > 0 &&
      fact(
        "Open",
        app.urls.map((url) => h("div", {}, outsideLink(url, shortRepo(url)))),
      ),
  );
}

/** @param {string} label @param {...Content} value */
const fact = (label, ...value) => h("div", { "data-key": label }, h("dt", {}, label), h("dd", {}, ...value));

/** @param {Source} source */
const source = ({ repoUrl, path, chart, targetRevision }) =>
  h(
    "div",
    {},
    outsideLink(repoUrl, shortRepo(repoUrl)),
    " ",
    (chart || path) && h("code", {}, chart || path),
    h("span", "dim", ` at ${shortRevision(targetRevision) || "HEAD"}`),
  );
