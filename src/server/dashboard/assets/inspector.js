// The sheet that shows the object named in the address: its YAML, its events and a pod's logs.

/** @import { AppApi } from "./api.js" */
/** @import { ObjectRef, TreeNode } from "./types.js" */
import { closeButton } from "./dialog.js";
import { h, patch } from "./dom.js";
import { eventsView } from "./events.js";
import { Feed } from "./feed.js";
import { objectKey } from "./format.js";
import { podLogs } from "./logs.js";
import { currentObject, go, parameter, setParameter } from "./router.js";
import { badge } from "./status.js";
import { empty, showFeed } from "./widgets.js";
import { yamlView } from "./yaml.js";

const VIEWS = { live: "Live", desired: "Desired", events: "Events", logs: "Logs" };
/** @typedef {keyof typeof VIEWS} View */

/**
 * @param {AppApi} api
 * @param {Feed<TreeNode[]>} tree
 * @param {(node: TreeNode, onDone: (outcome: string) => void) => HTMLElement[]} buttonsOf
 * @param {() => boolean} mayReadLogs
 */
export function inspector(api, tree, buttonsOf, mayReadLogs) {
  const element = h("dialog", { id: "inspector", class: "sheet", "aria-labelledby": "inspected" });
  /** @type {ReturnType<typeof inspection> | undefined} */
  let current;

  function show() {
    const object = element.isConnected && currentObject();
    if (!object) return close();
    const key = objectKey(object);
    // The reader has closed it, and the event that tells so is yet to come.
    if (current?.key === key && !element.open) return;
    if (current?.key !== key) current = inspection(api, object, show);
    tree.load();
    const node = tree.value?.find((it) => objectKey(it.object) === key);
    const views = viewsOf(object, mayReadLogs());
    const view = currentView(views, node);
    const ready = view !== "logs" || tree.value || tree.error;
    const body = h("div", { class: "sheet-body", "data-key": view }, ready && current.view(view, node));
    patch(element, header(object, node), actionBar(current, node), viewBar(views, view), body);
    if (!element.open) element.showModal();
  }

  /** The outcome is told here, since a toast would be behind the sheet. @param {ReturnType<typeof inspection>} shown @param {TreeNode} [node] */
  function actionBar(shown, node) {
    const onDone = (/** @type {string} */ outcome) => {
      shown.outcome = outcome;
      shown.expire();
      tree.expire();
      show();
    };
    const buttons = node ? buttonsOf(node, onDone) : [];
    if (buttons.length === 0 && !shown.outcome) return null;
    return h("div", { class: "controls", "data-key": "actions" }, buttons, h("p", { role: "status" }, shown.outcome));
  }

  function close() {
    current = undefined;
    element.close();
  }

  function expire() {
    current?.expire();
  }

  function tick() {
    current?.tick();
    show();
  }

  element.addEventListener("click", (event) => event.target === element && element.close());
  // With `current` still set, it was the reader who closed it, and the address has to follow.
  element.addEventListener("close", () => current && !element.open && go(location.pathname));
  return { element, show, expire, tick, close };
}

/**
 * The feeds of one object. Each object gets its own, so that a late answer cannot appear under another's name.
 * @param {AppApi} api
 * @param {ObjectRef} object
 * @param {() => void} onChange
 */
function inspection(api, object, onChange) {
  const manifests = new Feed(() => api.manifest(object), onChange);
  const events = new Feed(() => api.events(object), onChange);
  const logs = podLogs(api, object, onChange);

  /** @param {View} view @param {TreeNode | undefined} node */
  function view(view, node) {
    if (view === "logs") return logs.view(node?.containers ?? []);
    (view === "events" ? events : manifests).load();
    if (view === "events") return showFeed(events, eventsView);
    return showFeed(manifests, ({ [view]: text }) => (text ? yamlView(`${VIEWS[view]} YAML`, text) : absent(view)));
  }

  function tick() {
    events.expire();
    logs.expire();
  }

  function expire() {
    manifests.expire();
    tick();
  }

  return { key: objectKey(object), outcome: "", view, tick, expire };
}

/** @param {"live" | "desired"} view */
const absent = (view) =>
  view === "live"
    ? empty("Not in the cluster", "It has not been created yet, or it has been deleted.")
    : empty("Not in Git", "Another object made it, or the source no longer declares it.");

/** @param {ObjectRef} object @param {boolean} logs @returns {View[]} */
const viewsOf = ({ group, kind }, logs) =>
  logs && !group && kind === "Pod" ? ["logs", "live", "desired", "events"] : ["live", "desired", "events"];

/** @param {View[]} views @param {TreeNode | undefined} node @returns {View} */
function currentView(views, node) {
  const usual = node?.health === "Missing" ? "desired" : views.includes("logs") ? "logs" : "live";
  return views.find((view) => view === parameter("view")) ?? usual;
}

/** @param {ObjectRef} object @param {TreeNode | undefined} node */
function header(object, node) {
  const kind = h("p", "dim", object.kind, object.namespace && ` in ${object.namespace}`);
  const states = h(
    "div",
    "states",
    node?.health && badge(node.health),
    node?.sync && badge(node.sync),
    h("span", "dim", node?.info),
  );
  const about = h(
    "div",
    {},
    kind,
    h("h2", { id: "inspected" }, object.name),
    states,
    node?.message && h("p", "said", node.message),
  );
  return h("header", {}, about, closeButton());
}

/** @param {View[]} views @param {View} current */
function viewBar(views, current) {
  const buttons = views.map((view) => {
    const onclick = () => setParameter("view", view);
    return h(
      "button",
      { type: "button", "data-key": view, "aria-current": view === current && "true", onclick },
      VIEWS[view],
    );
  });
  return h("nav", { class: "tabs", "aria-label": "Views of this object" }, buttons);
}
