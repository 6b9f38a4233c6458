// Kubernetes events, newest first.

/** @import { ClusterEvent } from "./types.js" */
import { h } from "./dom.js";
import { ago } from "./format.js";
import { icon } from "./icons.js";
import { empty, objectName, tag } from "./widgets.js";

/** @param {ClusterEvent[]} events */
export function eventsView(events) {
  if (events.length === 0) return empty("No recent events", "Kubernetes keeps events for about an hour.");
  return h("ul", "card entries events", events.map(entry));
}

/** @param {ClusterEvent} event */
function entry({ object, warning, reason, message, count, at }) {
  const attributes = {
    class: warning ? "mark warn" : "mark idle",
    role: "img",
    "aria-label": warning ? "Warning" : "Normal",
  };
  const title = h(
    "div",
    "subject",
    h("strong", {}, reason),
    count > 1 && tag(`${count} times`),
    h("span", "dim", objectName(object)),
  );
  const sign = h("span", attributes, icon(warning ? "alert" : "ring"));
  return h("li", {}, sign, h("div", {}, title, h("p", "said", message)), h("span", "when", ago(at)));
}
