// One app: what to fetch, and when. The views that it fills are plain functions of the answers.

/** @import { Page } from "./main.js" */
/** @import { AppName } from "./router.js" */
/** @import { Apps } from "./stream.js" */
/** @import { HistoryEntry, Session, Summary } from "./types.js" */
import { actionButtons } from "./actions.js";
import { appApi } from "./api.js";
import { headerView } from "./app-header.js";
import { closeDialogs } from "./dialog.js";
import { diffView } from "./diff.js";
import { h, patch } from "./dom.js";
import { eventsView } from "./events.js";
import { Feed } from "./feed.js";
import { graphView } from "./graph.js";
import { historyView } from "./history.js";
import { inspector } from "./inspector.js";
import { appPath, currentApp, go } from "./router.js";
import { appKey } from "./stream.js";
import { openSyncDialog } from "./sync-dialog.js";
import { timelineView } from "./timeline.js";
import { whyView } from "./why.js";
import { empty, showFeed } from "./widgets.js";

const TABS = { resources: "Resources", sync: "Sync", diff: "Diff", events: "Events", history: "History" };
/** @typedef {keyof typeof TABS} Tab */

/** @param {AppName} name @param {Session} session @returns {Page} */
export function appPage(name, { readOnly }) {
  const path = appPath(name);
  const api = appApi(path);
  const [top, panel] = [h("div", "page"), h("section", { id: "panel" })];
  const detail = new Feed(api.detail, draw);
  const why = new Feed(api.why, drawTop);
  const tree = new Feed(api.tree, draw);
  const preview = new Feed(() => api.preview({}), drawPanel);
  const events = new Feed(() => api.events(), drawPanel);
  const history = new Feed(api.history, drawPanel);
  const feedOf = { resources: tree, sync: detail, diff: preview, events, history };
  const sheet = inspector(api, tree);
  const target = { api, name: name.name, onSync: () => go(`${path}/sync`) };
  /** @type {Summary | undefined} */
  let app;

  function draw() {
    drawTop();
    drawPanel();
    sheet.show();
  }

  function drawTop() {
    if (!app) return patch(top, missing(name));
    const actions = !readOnly && detail.value && actionButtons(target, detail.value);
    patch(top, headerView(app, detail.value, actions), whyView(app, why, detail.value?.conditions ?? []), tabBar(app));
  }

  function drawPanel() {
    panel.ariaLabel = TABS[currentTab()];
    patch(panel, app && h("div", { class: "stack", "data-key": currentTab() }, tabView(app)));
  }

  /** @param {Summary} app */
  function tabView(app) {
    const rollBack = (/** @type {HistoryEntry} */ entry) =>
      openSyncDialog(target, detail.value?.prunes ?? false, entry);
    return {
      resources: () => showFeed(tree, (nodes) => graphView(app, nodes)),
      sync: () => showFeed(detail, ({ timeline }) => timelineView(timeline)),
      diff: () => showFeed(preview, (value) => diffView(value, () => preview.reload())),
      events: () => showFeed(events, eventsView),
      history: () => showFeed(history, (entries) => historyView(entries, app.automated, readOnly ? null : rollBack)),
    }[currentTab()]();
  }

  function loadShown() {
    if (app) for (const feed of [detail, why, feedOf[currentTab()]]) feed.load();
  }

  /** @param {Apps} apps */
  function show(apps) {
    const [before, now] = [app, apps.get(appKey(name))];
    app = now;
    if (before?.version !== now?.version) {
      for (const feed of [detail, why, tree, events]) feed.expire();
      if (syncState(before) !== syncState(now)) for (const feed of [preview, history]) feed.expire();
      sheet.expire();
    } else if (top.dataset.address === location.href) {
      return;
    }
    top.dataset.address = location.href;
    document.title = `${name.name} · Skiff`;
    loadShown();
    draw();
  }

  // Pods and events change without the Application changing.
  function tick() {
    if (app?.attention !== "Fine") for (const feed of [why, tree, events]) feed.expire();
    for (const feed of [detail, why, tree]) if (feed.error) feed.expire();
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
const syncState = (app) => [app?.sync, app?.revision, app?.phase, app?.syncedAt].join();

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
  empty(`There is no app ${appKey(name)}`, "It may have been deleted. ", h("a", { href: "/" }, "See all apps"));
