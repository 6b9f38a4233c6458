// Starts the dashboard, and shows the page that the address names.

/** @import { Fleet } from "./stream.js" */
/** @import { Session } from "./types.js" */
import { fetchSession, logOut, messageOf, SessionExpired } from "./api.js";
import { appPage } from "./app-page.js";
import { showBanner } from "./banner.js";
import { byId, h, patch } from "./dom.js";
import { updateTimes } from "./format.js";
import { listPage } from "./list-page.js";
import { pullPage, pullsPage } from "./pulls.js";
import { appPath, currentApp, currentPull, currentSet, pullPath, setPath, startRouter } from "./router.js";
import { setPage } from "./sets.js";
import { followFleet } from "./stream.js";
import { toast } from "./toast.js";
import { button, empty, loading, notice, tag } from "./widgets.js";

/**
 * @typedef {object} Page
 * @property {HTMLElement} element
 * @property {(fleet: Fleet) => void} show called when the fleet or the address has changed
 * @property {() => void} [tick] called every few seconds while the tab is visible
 * @property {() => void} [close]
 */

const TICK_MS = 5000;
const main = byId("page");

/** @param {Session} session */
function start(session) {
  /** @type {Fleet | undefined} */
  let fleet;
  /** @type {Page | undefined} */
  let page;
  let pagePath = "";

  function show() {
    if (!fleet) return;
    const [path, open] = route(session);
    if (!page || path !== pagePath) {
      page?.close?.();
      page = open();
      main.replaceChildren(page.element);
      if (pagePath) main.focus({ preventScroll: true });
      scrollTo(0, 0);
      pagePath = path;
    }
    page.show(fleet);
  }

  showAccount(session);
  startRouter(show);
  followFleet((current) => {
    fleet = current;
    show();
  }, showBanner);
  setInterval(() => {
    if (document.hidden) return;
    updateTimes();
    page?.tick?.();
  }, TICK_MS);
}

/** The page that the address names. @param {Session} session @returns {[path: string, open: () => Page]} */
function route(session) {
  const [app, set, pull] = [currentApp(), currentSet(), currentPull()];
  if (app) return [appPath(app), () => appPage(app, session)];
  if (set) return [setPath(set), () => setPage(set, session)];
  if (pull) return [pullPath(pull), () => pullPage(pull)];
  if (location.pathname === "/pulls") return ["/pulls", pullsPage];
  return [location.pathname, location.pathname === "/" ? () => listPage(session) : unknownPage];
}

/** @returns {Page} */
function unknownPage() {
  document.title = "Not found · Skiff";
  const hint = empty("There is nothing at this address", h("a", { href: "/" }, "See all apps"));
  return { element: h("div", "page", h("h1", {}, "Not found"), hint), show() {} };
}

/** @param {Session} session */
function showAccount({ user, readOnly, anonymous, canLogOut, version }) {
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
    anonymous && button("Sign in", () => location.assign("/login"), "quiet"),
    canLogOut && button("Sign out", signOut, "quiet"),
  );
}

/** Tries until Skiff answers, since it may be starting. */
function begin() {
  fetchSession().then(
    (session) => {
      patch(main, loading());
      start(session);
    },
    (error) => {
      const expired = error instanceof SessionExpired;
      patch(
        main,
        notice(
          "bad",
          messageOf(error),
          button(expired ? "Sign in again" : "Try again", () => location.reload()),
        ),
      );
      if (expired) patch(byId("connection"));
      else setTimeout(begin, TICK_MS);
    },
  );
}

patch(main, loading());
showBanner({ state: "connecting" });
begin();
