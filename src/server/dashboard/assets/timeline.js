// The running or last sync, hook by hook and wave by wave.

/** @import { Stage, Timeline } from "./types.js" */
import { h } from "./dom.js";
import { ago, byWhom, count, duration, objectKey, shortRevisions, stageName } from "./format.js";
import { badge, mark, word } from "./status.js";
import { empty, objectLink, tag } from "./widgets.js";

/** @param {Timeline | null} timeline */
export function timelineView(timeline) {
  if (!timeline) return empty("No sync yet", "A sync's hooks and waves appear here as they run.");
  const stages = timeline.stages.length > 0 && h("ol", "timeline", timeline.stages.map(stage));
  return h("div", "card", overview(timeline), stages);
}

/** @param {Timeline} timeline */
function overview({ phase, message, startedAt, finishedAt, retryAt, retryCount, by, dryRun, revisions }) {
  const story = h(
    "span",
    "dim",
    "Started ",
    ago(startedAt),
    byWhom(by),
    finishedAt && `, took ${duration(Date.parse(finishedAt) - Date.parse(startedAt))}`,
    retryAt && [", next try ", ago(retryAt)],
  );
  const tags = [dryRun && tag("dry run", "busy"), retryCount > 0 && tag(`retry ${retryCount}`, "warn")];
  const states = h("div", "states", badge(phase), h("code", {}, shortRevisions(revisions)), tags, story);
  return h("header", "card-head operation", states, message && h("p", "said", message));
}

/** @param {Stage} stage */
function stage({ phase, wave, state, items }) {
  const isQuiet = (/** @type {Stage["items"][number]} */ it) => it.unchanged && it.state === "Done";
  const [told, quiet] = [items.filter((it) => !isQuiet(it)), items.filter(isQuiet)];
  const fold = h(
    "details",
    "unchanged",
    h("summary", "dim", `${count(quiet.length, "object")} unchanged`),
    h("ul", {}, quiet.map(row)),
  );
  const title = h("h3", {}, stageName(phase, wave), h("small", {}, word(state)));
  const body = h("div", "tasks", told.length > 0 && h("ul", {}, told.map(row)), quiet.length > 0 && fold);
  return h("li", { class: "stage", "data-key": stageName(phase, wave) }, mark(state), title, body);
}

/** @param {Stage["items"][number]} item */
function row({ object, state, hook, prune, message }) {
  return h(
    "li",
    { "data-key": objectKey(object) },
    h("span", "subject", mark(state), objectLink(object), hook && tag("hook"), prune && tag("prune", "warn")),
    h("span", state === "Failed" ? "said failure" : "said", message),
  );
}
