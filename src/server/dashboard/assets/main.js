// Starts the dashboard, and shows the page that the address names.

/** @import { Apps } from "./stream.js" */
/** @import { Session } from "./types.js" */
import { fetchSession, logOut, messageOf } from "./api.js";
import { appPage } from "./app-page.js";
import { byId, h, patch } from "./dom.js";
import { updateTimes } from "./format.js";
import { listPage } from "./list-page.js";
import { appPath, currentApp, startRouter } from "./router.js";
import { followApps } from "./stream.js";
import { toast } from "./toast.js";
import { button, loading, notice, tag } from "./widgets.js";

/**
 * @typedef {object} Page
 * @property {HTMLElement} element
 * @property {(apps: Apps) => void} show called when an app or the address has changed
 * @property {() => void} [tick] called every few seconds while the tab is visible
 * @property {() => void} [close]
 */

const TICK_MS = 5000;
const main = byId("page");

/** @param {Session} session */
function start(session) {
  /** @type {Apps | undefined} */
  let apps;
  /** @type {Page | undefined} */
  let page;
  let pagePath = "";

  function show() {
    if (!apps) return;
    const app = currentApp();
    const path = app ? appPath(app) : "/";
    if (!page || path !== pagePath) {
      page?.close?.();
      page = app ? appPage(app, session) : listPage(session);
      main.replaceChildren(page.element);
      if (pagePath) main.focus({ preventScroll: true });
      scrollTo(0, 0);
      pagePath = path;
    }
    page.show(apps);
  }

  showAccount(session);
  startRouter(show);
  followApps((current) => {
    apps = current;
    show();
  }, showConnection);
  setInterval(() => {
    if (document.hidden) return;
    updateTimes();
    page?.tick?.();
  }, TICK_MS);
}

/** @param {Session} session */
function showAccount({ user, readOnly, canLogOut, version }) {
  const signOut = () =>
    logOut().then(
      () => location.assign("/login"),
      (error) => toast(messageOf(error)),
    );
  patch(
    byId("account"),
    readOnly && tag("Read-only"),
    h("span", "version", `v${version}`),
    h("span", "user", user),
    canLogOut && button("Sign out", signOut, "quiet"),
  );
}

/** @param {boolean} connected */
function showConnection(connected) {
  patch(byId("connection"), !connected && h("p", "warn", "Connection lost. What you see may be old. Reconnecting…"));
}

patch(main, loading());
fetchSession().then(start, (error) =>
  patch(
    main,
    notice(
      "bad",
      messageOf(error),
      button("Try again", () => location.reload()),
    ),
  ),
);
