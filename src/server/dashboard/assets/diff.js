// How the cluster differs from Git, and what a sync would do about it.

/** @import { ObjectDiff, Preview, Step } from "./types.js" */
import { h } from "./dom.js";
import { count, objectKey, shortRevisions } from "./format.js";
import { actionTag, planView } from "./plan.js";
import { button, empty, notice, objectName, tag } from "./widgets.js";
import { patchView } from "./yaml.js";

/** Further objects start folded. */
const UNFOLDED = 10;

/** @param {Preview} preview @param {() => void} reload */
export function diffView({ revisions, diffs, steps, hold, warnings }, reload) {
  const notices = [hold && `The prune guard holds back deletions: ${hold}`, ...warnings].map(
    (text) => text && notice("warn", text),
  );
  const [revision, again] = [h("code", {}, shortRevisions(revisions)), button("Compare again", reload, "quiet")];
  if (diffs.length === 0) return [...notices, empty("No differences", "The cluster matches ", revision, ". ", again)];
  const verb = diffs.length === 1 ? "differs" : "differ";
  const lead = h("div", "lead", h("p", {}, `${count(diffs.length, "object")} ${verb} from `, revision), again);
  return [...notices, lead, changesView(diffs, steps)];
}

/** Each object's diff, beside the steps. @param {ObjectDiff[]} diffs @param {Step[]} steps */
export function changesView(diffs, steps) {
  const plan = h("section", "card", h("h3", "card-head", "What a sync would do"), planView(steps));
  return h("div", "diffs", h("div", "stack", diffs.map(objectDiff)), steps.length > 0 && plan);
}

/** @param {ObjectDiff} diff @param {number} index */
function objectDiff({ object, change, fields, patch, note }, index) {
  // Whether it would really be deleted is for the plan to say.
  const label = change === "Prune" ? tag("Not in Git", "warn") : actionTag(change);
  return h(
    "details",
    { class: "card diff", open: index < UNFOLDED, "data-key": objectKey(object) },
    h("summary", "card-head", label, " ", objectName(object), " ", h("span", "dim", object.namespace)),
    note && h("p", "said", note),
    fields.length > 0 && fieldTable(fields, "Live", "Desired"),
    patch && patchView(`Changes to ${object.kind} ${object.name}`, patch),
  );
}

/** @param {ObjectDiff["fields"]} fields @param {string} before @param {string} after the headings of the values */
export function fieldTable(fields, before, after) {
  const head = h(
    "tr",
    {},
    ["Field", before, after].map((name) => h("th", { scope: "col" }, name)),
  );
  const rows = fields.map(({ pointer, live, desired, manager }) => {
    const field = h("td", {}, h("code", {}, pointer), manager && h("small", {}, "set by ", h("strong", {}, manager)));
    return h("tr", {}, field, value(before, live, "removed"), value(after, desired, "added"));
  });
  return h("table", "fields", h("thead", {}, head), h("tbody", {}, rows));
}

/** @param {string} label @param {unknown} value @param {string} look */
const value = (label, value, look) =>
  h(
    "td",
    { "data-label": label },
    value === null || value === undefined ? h("span", "dim", "absent") : h("code", look, JSON.stringify(value)),
  );
