// The end of a pod's log.

/** @import { AppApi } from "./api.js" */
/** @import { ObjectRef } from "./types.js" */
import { h } from "./dom.js";
import { Feed } from "./feed.js";
import { parameter, setParameter } from "./router.js";
import { checkbox, empty, select, showFeed } from "./widgets.js";

const COLOUR_CODE = new RegExp(`${String.fromCharCode(27)}\\[[0-9;]*m`, "g");

/** @param {AppApi} api @param {ObjectRef} pod @param {() => void} onChange */
export function podLogs(api, pod, onChange) {
  /** @type {{choice: string, feed: Feed<{text: string}>} | undefined} */
  let current;

  /** @param {string[]} containers */
  function view(containers) {
    const container = parameter("container") || (containers[0] ?? "");
    const previous = parameter("previous") === "true";
    const choice = `${container} ${previous}`;
    if (current?.choice !== choice)
      current = { choice, feed: new Feed(() => api.logs(pod, container, previous), onChange) };
    current.feed.load();
    const options = containers.map((name) => /** @type {[string, string]} */ ([name, name]));
    const controls = h(
      "div",
      "controls",
      options.length > 0 && select("Container", options, container, (name) => setParameter("container", name)),
      checkbox("Before the last restart", "", previous, (checked) => setParameter("previous", checked ? "true" : "")),
    );
    return [controls, ...showFeed(current.feed, logText)];
  }

  return { view, expire: () => current?.feed.expire() };
}

/** @param {{text: string}} log */
function logText({ text }) {
  if (!text) return empty("No log lines", "The container has written nothing.");
  const attributes = { class: "log", tabindex: "0", role: "group", "aria-label": "Log", "data-key": "log" };
  return h("div", attributes, h("pre", {}, text.replace(COLOUR_CODE, "")));
}
