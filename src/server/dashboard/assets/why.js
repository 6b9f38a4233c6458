// The root cause in a sentence, its evidence, and what to do next.

/** @import { Content } from "./dom.js" */
/** @import { Feed } from "./feed.js" */
/** @import { Advice, Attention, Condition, ObjectRef, Why } from "./types.js" */
import { h } from "./dom.js";
import { count } from "./format.js";
import { mark, tone } from "./status.js";
import { codeBlock, command, showFeed } from "./widgets.js";

/** @typedef {{link: (object: ObjectRef) => Content, act: (advice: Advice) => Content}} Controls */

/**
 * @param {{attention: Attention, note: string}} subject an app or a set
 * @param {Feed<Why>} feed
 * @param {Condition[]} conditions
 * @param {Controls} controls
 */
export function whyView({ attention, note }, feed, conditions, controls) {
  // The list's one-line note stands in until the full answer has come.
  const sentence = feed.value?.summary ?? (note || "Looking…");
  return h(
    "section",
    { id: "why", class: `card ${tone(attention)}`, "aria-label": "Why" },
    h("div", "verdict", mark(attention), h("h2", { "aria-live": "polite" }, sentence)),
    (feed.value || feed.error) && showFeed(feed, (why) => reasons(why, controls)),
    conditions.length > 0 && conditionList(conditions),
  );
}

/** @param {Why} why @param {Controls} controls */
function reasons({ evidence, next }, { link, act }) {
  if (evidence.length + next.length === 0) return null;
  const facts = evidence.map(({ object, text, lines }) =>
    h("li", {}, object && link(object), h("p", {}, text), lines.length > 0 && codeBlock(text, lines.join("\n"))),
  );
  const steps = next.map((step) =>
    h("li", {}, h("p", {}, step.text), step.action && act(step.action), step.command && command(step.command)),
  );
  return h(
    "div",
    "reasons",
    facts.length > 0 && h("div", {}, h("h3", "label", "Evidence"), h("ul", "evidence", facts)),
    steps.length > 0 && h("div", {}, h("h3", "label", "What to do"), h("ul", "next", steps)),
  );
}

/** @param {Condition[]} conditions */
function conditionList(conditions) {
  const kinds = [...new Set(conditions.map(({ type }) => type))].join(", ");
  const items = conditions.map(({ type, message }) => h("li", {}, h("strong", {}, type), h("p", {}, message)));
  return h(
    "details",
    "conditions",
    h("summary", {}, `${count(conditions.length, "condition")}: ${kinds}`),
    h("ul", {}, items),
  );
}
