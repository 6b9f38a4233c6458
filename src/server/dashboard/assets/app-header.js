// An app's name, state and actions, and where it comes from and goes to.

/** @import { Content } from "./dom.js" */
/** @import { Detail, Source, Summary } from "./types.js" */
import { h } from "./dom.js";
import { ago, clusterName, shortRepo, shortRevision } from "./format.js";
import { badge } from "./status.js";
import { outsideLink, tag } from "./widgets.js";

/** @param {Summary} app @param {Detail | undefined} detail @param {Content} actions */
export function headerView(app, detail, actions) {
  const project = h("a", { href: `/?${new URLSearchParams({ project: app.project })}`, title: "Project" }, app.project);
  const crumbs = h(
    "nav",
    { class: "crumbs", "aria-label": "Breadcrumb" },
    h("a", { href: "/" }, "Applications"),
    "/",
    project,
  );
  const states = h("div", "states", badge(app.health), badge(app.sync), app.deleting && tag("deleting", "bad"));
  const heading = h("div", "heading", h("h1", {}, app.name), states, h("div", "actions", actions));
  return h("header", "app-header", crumbs, heading, facts(app, detail));
}

/** @param {Summary} app @param {Detail | undefined} detail */
function facts(app, detail) {
  const sources = detail?.sources ?? [{ ...app, chart: "" }];
  const revision = shortRevision(app.revision);
  const followed = app.targetRevision || "HEAD";
  return h(
    "dl",
    "facts",
    fact("Source", sources.map(source)),
    fact("Revision", shortRevision(followed) !== revision && `${followed} `, revision && h("code", {}, revision)),
    fact("Destination", [clusterName(app.destination), app.destinationNamespace].filter(Boolean).join(" / ")),
    fact("Policy", app.automated ? "Automated" : "Manual", detail?.prunes && ", prunes"),
    fact("Synced", ago(app.syncedAt) ?? "never"),
    app.urls.length > 0 &&
      fact(
        "Open",
        app.urls.map((url) => h("div", {}, outsideLink(url, shortRepo(url)))),
      ),
  );
}

/** @param {string} label @param {...Content} value */
const fact = (label, ...value) => h("div", {}, h("dt", {}, label), h("dd", {}, ...value));

/** @param {Source} source */
const source = ({ repoUrl, path, chart }) =>
  h("div", {}, outsideLink(repoUrl, shortRepo(repoUrl)), " ", (chart || path) && h("code", {}, chart || path));
