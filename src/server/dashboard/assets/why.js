// The root cause in a sentence, its evidence, and what to do next.

/** @import { Feed } from "./feed.js" */
/** @import { Condition, Summary, Why } from "./types.js" */
import { h } from "./dom.js";
import { count } from "./format.js";
import { mark, tone } from "./status.js";
import { codeBlock, command, objectLink, showFeed } from "./widgets.js";

/** @param {Summary} app @param {Feed<Why>} feed @param {Condition[]} conditions */
export function whyView(app, feed, conditions) {
  // The list's one-line note stands in until the full answer has come.
  const sentence = feed.value?.summary ?? (app.note || "Looking…");
  return h(
    "section",
    { id: "why", class: `card ${tone(app.attention)}`, "aria-label": "Why" },
    h("div", "verdict", mark(app.attention), h("h2", { "aria-live": "polite" }, sentence)),
    (feed.value || feed.error) && showFeed(feed, reasons),
    conditions.length > 0 && conditionList(conditions),
  );
}

/** @param {Why} why */
function reasons({ evidence, next }) {
  if (evidence.length + next.length === 0) return null;
  const facts = evidence.map(({ object, text, lines }) =>
    h("li", {}, object && objectLink(object), h("p", {}, text), lines.length > 0 && codeBlock(text, lines.join("\n"))),
  );
  const steps = next.map((step) => h("li", {}, h("p", {}, step.text), step.command && command(step.command)));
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
