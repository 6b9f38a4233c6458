// All apps, kept current by the server's event stream.

/** @import { Changes, Summary } from "./types.js" */
import { fetchSession } from "./api.js";

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 8000;

/** @typedef {Map<string, Summary>} Apps by "namespace/name" */

/** @param {{namespace: string, name: string}} app */
export const appKey = (app) => `${app.namespace}/${app.name}`;

/**
 * Listens while the tab is visible, so that a forgotten tab costs the server nothing.
 * @param {(apps: Apps) => void} onApps
 * @param {(connected: boolean) => void} onConnection
 */
export function followApps(onApps, onConnection) {
  /** @type {Apps} */
  const apps = new Map();
  /** @type {EventSource | undefined} */
  let source;
  let retry = 0;
  let failures = 0;

  function connect() {
    source?.close();
    clearTimeout(retry);
    if (document.hidden) return;
    source = new EventSource("/api/stream");
    source.addEventListener("apps", (event) => receive(JSON.parse(event.data)));
    source.addEventListener("error", fail);
  }

  /** @param {Changes} changes */
  function receive({ reset, put, gone }) {
    if (reset) apps.clear();
    for (const key of gone) apps.delete(key);
    for (const app of put) apps.set(appKey(app), app);
    failures = 0;
    onConnection(true);
    onApps(apps);
  }

  function fail() {
    source?.close();
    // Proxies end long responses now and then, so one failure is not worth a warning.
    if (failures > 0) {
      onConnection(false);
      // An EventSource hides the status. If the login has run out, this request leads to the sign-in page.
      fetchSession().catch(() => {});
    }
    retry = setTimeout(connect, Math.min(FIRST_RETRY_MS * 2 ** failures, LONGEST_RETRY_MS));
    failures += 1;
  }

  document.addEventListener("visibilitychange", connect);
  addEventListener("online", connect);
  connect();
}
