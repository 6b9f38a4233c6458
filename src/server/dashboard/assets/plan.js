// The steps that a sync would take, in order.

/** @import { Action, Loss, Step } from "./types.js" */
import { h } from "./dom.js";
import { count, stageName } from "./format.js";
import { objectName, tag } from "./widgets.js";

/** @type {Record<Action, [word: string, tone: string]>} */
const ACTIONS = {
  Hook: ["Run hook", "idle"],
  Create: ["Create", "good"],
  Update: ["Update", "busy"],
  Recreate: ["Recreate", "bad"],
  Unchanged: ["Unchanged", "idle"],
  Prune: ["Delete", "bad"],
  Keep: ["Keep", "idle"],
  Hold: ["Held", "warn"],
};

/** @param {Action} action */
export const actionTag = (action) => tag(...ACTIONS[action]);

/** @param {Step[]} steps */
export function planView(steps) {
  const changes = steps.filter(({ action }) => action !== "Unchanged");
  const rows = changes.flatMap((step, index) => {
    const [stage, before] = [stageName(step.phase, step.wave), changes[index - 1]];
    const begins = !before || stage !== stageName(before.phase, before.wave);
    const what = h("span", {}, objectName(step.object), step.note && h("small", {}, step.note));
    return [begins && h("li", "label", stage), h("li", "step", actionTag(step.action), what)];
  });
  const unchanged = steps.length - changes.length;
  const rest = unchanged > 0 && h("p", "dim", `${count(unchanged, "object")} unchanged`);
  return h("div", "plan", rows.length > 0 && h("ol", {}, rows), rest);
}

/** What is about to go, in full: the reader confirms exactly this list. @param {string} title @param {Loss[]} objects */
export function deletionList(title, objects) {
  const items = objects.map((object) =>
    h(
      "li",
      {},
      objectName(object),
      object.namespace && h("span", "dim", ` in ${object.namespace}`),
      object.cluster && h("span", "dim", ` on ${object.cluster}`),
      object.through && h("span", "dim", `, with ${object.through}`),
      object.data && [" ", tag("Data", "bad")],
    ),
  );
  return h("section", "deletions bad", h("h3", {}, title), h("ul", {}, items));
}
