// One app: what to fetch, and when. The views that it fills are plain functions of the answers.

/** @import { Page } from "./main.js" */
/** @import { AppName } from "./router.js" */
/** @import { Fleet } from "./stream.js" */
/** @import { HistoryEntry, ObjectRef, Session, Summary } from "./types.js" */
import { actionButtons, targetOf } from "./actions.js";
import { adviceButton } from "./advice.js";
import { headerView } from "./app-header.js";
import { closeDialogs } from "./dialog.js";
import { diffView } from "./diff.js";
import { h, patch } from "./dom.js";
import { eventsView } from "./events.js";
import { Feed } from "./feed.js";
import { graphView } from "./graph.js";
import { historyView } from "./history.js";
import { inspector } from "./inspector.js";
import { journalView } from "./journal.js";
import { objectButtons } from "./object-actions.js";
import { holdNotices } from "./pause.js";
import { childOf, ownerLinks, relativeOf, setOf } from "./relatives.js";
import { appPath, currentApp } from "./router.js";
import { appKey } from "./stream.js";
import { openSyncDialog } from "./sync-dialog.js";
import { timelineView } from "./timeline.js";
import { whyView } from "./why.js";
import { empty, loading, objectLink, showFeed } from "./widgets.js";

const TABS = {
  resources: "Resources",
  sync: "Sync",
  diff: "Diff",
  events: "Events",
  history: "History",
  journal: "Journal",
};
/** @typedef {keyof typeof TABS} Tab */

/** @param {AppName} name @param {Session} session @returns {Page} */
export function appPage(name, { readOnly }) {
  const target = targetOf(name);
  const { api } = target;
  const [top, panel] = [h("div", "page"), h("section", { id: "panel" })];
  const detail = new Feed(api.detail, draw);
  const why = new Feed(api.why, drawTop);
  const tree = new Feed(api.tree, draw);
  const preview = new Feed(() => api.preview({}), drawPanel);
  const events = new Feed(() => api.events(), drawPanel);
  const history = new Feed(api.history, drawPanel);
  const journal = new Feed(api.journal, drawPanel);
  const feedOf = { resources: tree, sync: detail, diff: preview, events, history, journal };
  const sheet = inspector(
    api,
    tree,
    (node, onDone) => (!readOnly && detail.value ? objectButtons(target, detail.value, node, onDone) : []),
    () => app?.may.logs ?? false,
  );
  /** @type {Fleet} */
  let fleet;
  /** @type {Summary | undefined} */
  let app;
  /** What the last `show` found. The stream tells of all apps, and most of that is no news here. */
  let seen = { address: "", relatives: "", live: false };

  function draw() {
    drawTop();
    drawPanel();
    sheet.show();
  }

  function drawTop() {
    if (!app) return patch(top, fleet.live ? missing(name) : loading("Waiting for data…"));
    const actions = !readOnly && detail.value && actionButtons(target, detail.value);
    // An app of apps can be well itself while the answer is about a child that is not.
    const attention = why.value?.cause === "ChildUnhealthy" ? "Broken" : app.attention;
    const reasons = whyView({ attention, note: app.note }, why, detail.value?.conditions ?? [], {
      link: (object) => objectLink(object, relativeOf(fleet, object)?.path),
      act: (advice) => adviceButton(advice, readOnly),
    });
    const header = headerView(app, detail.value, actions, ownerLinks(fleet, app, detail.value));
    patch(top, header, holdNotices(app, app.may.sync ? target : null), reasons, tabBar(app));
  }

  function drawPanel() {
    panel.ariaLabel = TABS[currentTab()];
    patch(panel, app && h("div", { class: "stack", "data-key": currentTab() }, tabView(app)));
  }

  /** @param {Summary} app */
  function tabView(app) {
    const rollBack = (/** @type {HistoryEntry} */ entry) =>
      openSyncDialog(target, detail.value?.prunes ?? false, { entry });
    return {
      resources: () => showFeed(tree, (nodes) => graphView(app, nodes, fleet)),
      sync: () => showFeed(detail, ({ timeline }) => timelineView(timeline)),
      diff: () => showFeed(preview, (value) => diffView(value, () => preview.reload())),
      events: () => showFeed(events, eventsView),
      history: () =>
        showFeed(history, (entries) =>
          historyView(entries, detail.value?.commitUrls ?? {}, app.may.sync ? rollBack : null),
        ),
      journal: () => showFeed(journal, (entries) => journalView(entries, detail.value)),
    }[currentTab()]();
  }

  function loadShown() {
    if (app) for (const feed of [detail, why, feedOf[currentTab()]]) feed.load();
  }

  /** The state of the other apps and sets that the page shows, as text to compare. @param {Summary} app */
  function relativeStates(app) {
    /** @type {ObjectRef[]} */
    const objects = [...(tree.value ?? []), ...(why.value?.evidence ?? [])].flatMap(({ object }) => object ?? []);
    const children = objects.flatMap((object) => childOf(fleet, app, object)?.summary ?? []);
    const parents = (detail.value?.parents ?? []).map((it) => fleet.apps.get(appKey(it)));
    return [...children, ...parents, setOf(fleet, app)].map((it) => [it?.version, it?.attention]).join();
  }

  /** @param {Fleet} current */
  function show(current) {
    const [before, last] = [app, seen];
    fleet = current;
    app = fleet.apps.get(appKey(name));
    seen = { address: location.href, relatives: app ? relativeStates(app) : "", live: fleet.live };
    const isBack = seen.live && !last.live;
    if (app !== before || isBack) {
      for (const feed of [detail, why, tree, events, journal]) feed.expire();
      if (isBack || syncState(before) !== syncState(app)) for (const feed of [preview, history]) feed.expire();
      sheet.expire();
    } else if (seen.relatives !== last.relatives) {
      why.expire();
    } else if (seen.address === last.address && seen.live === last.live) {
      return;
    }
    document.title = `${name.name} · Skiff`;
    loadShown();
    draw();
  }

  // Pods, events, children and the journal change without the Application changing.
  function tick() {
    for (const feed of [why, tree, events, journal]) feed.expire();
    for (const feed of [detail, history]) if (feed.error) feed.expire();
    loadShown();
    sheet.tick();
  }

  function close() {
    app = undefined;
    sheet.close();
    closeDialogs();
  }

  return { element: h("div", "page", top, panel, sheet.element), show, tick, close };
}

/** A preview costs a render and dry runs, so it is asked for again only when this changes. @param {Summary} [app] */
const syncState = (app) => [app?.stamp, app?.sync, app?.revision, app?.phase, app?.syncedAt].join();

/** @returns {Tab} */
function currentTab() {
  const tab = currentApp()?.tab ?? "";
  return Object.hasOwn(TABS, tab) ? /** @type {Tab} */ (tab) : "resources";
}

/** @param {Summary} app */
function tabBar(app) {
  const links = Object.entries(TABS).map(([tab, label]) => {
    const href = tab === "resources" ? appPath(app) : `${appPath(app)}/${tab}`;
    const news = (tab === "diff" && app.sync === "OutOfSync") || (tab === "sync" && app.phase === "Running");
    const dot = news && h("span", { class: `dot ${tab === "diff" ? "warn" : "busy"}`, "aria-hidden": "true" });
    return h("a", { href, "data-key": tab, "aria-current": tab === currentTab() && "page" }, label, dot);
  });
  return h("nav", { class: "tabs", "aria-label": "Views of this app" }, links);
}

/** @param {AppName} name */
const missing = (name) =>
  empty(
    `There is no app ${appKey(name)}`,
    "It may have been deleted, or your roles do not let you see it. ",
    h("a", { href: "/" }, "See all apps"),
  );
