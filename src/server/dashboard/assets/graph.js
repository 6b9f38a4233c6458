// An app's objects, from each owner down to its pods. They are nested lists, and graph.css draws the lines.

/** @import { Summary, TreeNode } from "./types.js" */
import { h } from "./dom.js";
import { count, objectKey } from "./format.js";
import { icon } from "./icons.js";
import { objectPath } from "./router.js";
import { mark, tone } from "./status.js";
import { empty, tag } from "./widgets.js";

/** @param {Summary} app @param {TreeNode[]} nodes parents first */
export function graphView(app, nodes) {
  if (nodes.length === 0) return empty("No resources", "The source declares none, or it has not been read yet.");
  const top = h("ul");
  const items = nodes.map((node) => h("li", { "data-key": objectKey(node.object) }, card(node)));
  nodes.forEach(({ parent }, index) => {
    const owner = parent === null ? undefined : items[parent];
    const list = owner ? (owner.querySelector("ul") ?? owner.appendChild(h("ul"))) : top;
    list.append(/** @type {HTMLElement} */ (items[index]));
  });
  const about = h("span", "about", `App · ${count(app.resources, "resource")}`);
  const root = h("div", "node root", mark(app.health), h("strong", {}, app.name), about);
  return h("div", "card graph", root, top);
}

/** @param {TreeNode} node */
function card({ object, health, sync, message, hook, wave, prune, info }) {
  const unwell = health !== null && health !== "Healthy";
  const tags = [
    unwell && tag(health, tone(health)),
    prune ? tag("Not in Git", "warn") : sync === "OutOfSync" && tag("Out of sync", "warn"),
    hook && tag("hook"),
    wave !== 0 && tag(`wave ${wave}`),
  ].filter(Boolean);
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
