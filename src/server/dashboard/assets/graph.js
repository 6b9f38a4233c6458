// An app's objects, from each owner down to its pods. They are nested lists, and graph.css draws the lines.

/** @import { Relative } from "./relatives.js" */
/** @import { Fleet } from "./stream.js" */
/** @import { Summary, TreeNode } from "./types.js" */
import { h } from "./dom.js";
import { count, objectKey } from "./format.js";
import { icon } from "./icons.js";
import { holdTags } from "./pause.js";
import { childOf } from "./relatives.js";
import { objectPath } from "./router.js";
import { mark, tone, word } from "./status.js";
import { empty, tag } from "./widgets.js";

/** @param {Summary} app @param {TreeNode[]} nodes parents first @param {Fleet} fleet */
export function graphView(app, nodes, fleet) {
  if (nodes.length === 0) return empty("No resources", "The source declares none, or it has not been read yet.");
  const top = h("ul");
  const items = nodes.map((node) => {
    const child = childOf(fleet, app, node.object);
    return h("li", { "data-key": objectKey(node.object) }, child ? childCard(node, child) : card(node));
  });
  nodes.forEach(({ parent }, index) => {
    const owner = parent === null ? undefined : items[parent];
    const list = owner ? (owner.querySelector("ul") ?? owner.appendChild(h("ul"))) : top;
    list.append(/** @type {HTMLElement} */ (items[index]));
  });
  const about = h("span", "about", `App · ${count(app.resources, "resource")}`);
  const root = h("div", "node root", mark(app.attention), h("strong", {}, app.name), about);
  return h("div", "card graph", root, top);
}

/** How the object stands in this app's sync. @param {TreeNode} node */
const syncTags = ({ sync, hook, wave, prune }) => [
  prune ? tag("Not in Git", "warn") : sync === "OutOfSync" && tag("Out of sync", "warn"),
  hook && tag("hook"),
  wave !== 0 && tag(`wave ${wave}`),
];

/** An app or a set, in its own state and with a link to its page. @param {TreeNode} node @param {Relative} child */
function childCard(node, { path, summary }) {
  const { attention, name, note } = summary;
  const isApp = "health" in summary;
  const unwell = attention !== "Fine";
  const tags = [
    unwell && tag(attention, tone(attention)),
    ...(isApp ? holdTags(summary) : []),
    ...syncTags(node),
  ].filter(Boolean);
  const about = isApp
    ? `App · ${word(summary.health)} · ${word(summary.sync)}`
    : `Set · ${count(summary.apps.length, "app")}`;
  return h(
    "div",
    { class: `node child ${unwell ? `unwell ${tone(attention)}` : ""}`, "data-kind": node.object.kind },
    mark(attention),
    h("strong", { title: name }, h("a", { href: path }, name)),
    h(
      "span",
      "about",
      about,
      " · ",
      h("a", { href: objectPath(node.object), "aria-label": `YAML of ${name}` }, "YAML"),
    ),
    tags.length > 0 && h("span", "tags", tags),
    unwell && note && h("span", { class: "message", title: note }, note),
  );
}

/** @param {TreeNode} node */
function card(node) {
  const { object, health, message, info } = node;
  const unwell = health !== null && health !== "Healthy";
  const tags = [unwell && tag(health, tone(health)), ...syncTags(node)].filter(Boolean);
  return h(
    "a",
    { class: `node ${unwell ? `unwell ${tone(health)}` : ""}`, href: objectPath(object), "data-kind": object.kind },
    health ? mark(health) : h("span", "mark idle", icon("box")),
    h("strong", { title: object.name }, object.name),
    h("span", "about", object.kind, info && ` · ${info}`),
    tags.length > 0 && h("span", "tags", tags),
    unwell && message && h("span", { class: "message", title: message }, message),
  );
}
