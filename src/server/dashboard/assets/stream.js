// All apps, sets and pull requests, kept current by the server's event stream, and how far they can be trusted.

/** @import { Changes, Liveness, OpenPull, SetSummary, Summary } from "./types.js" */
import { fetchSession, SessionExpired } from "./api.js";

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 8000;
/** Three of the server's heartbeats. */
const SILENCE_MS = 15000;
/** A tab that comes back into view shows old data, so it gets little time to catch up unannounced. */
const CATCH_UP_MS = 2000;

/** @typedef {Map<string, Summary>} Apps by "namespace/name" */

/**
 * What the server says of itself, or why it says nothing.
 * @typedef {object} Trust
 * @property {Liveness["state"] | "connecting" | "lost" | "silent" | "signedOut"} state
 * @property {string | null} [since]
 * @property {string} [message]
 */

/**
 * @typedef {object} Fleet
 * @property {Apps} apps
 * @property {SetSummary[] | undefined} sets undefined until the server has told
 * @property {OpenPull[] | undefined} pulls undefined until the server has told
 * @property {boolean} live whether all is current. If not, an app that is not listed may well exist.
 */

/** @param {{namespace: string, name: string}} app */
export const appKey = (app) => `${app.namespace}/${app.name}`;

/**
 * Listens while the tab is visible, so that a forgotten tab costs the server nothing.
 * @param {(fleet: Fleet) => void} onFleet
 * @param {(trust: Trust) => void} onTrust
 */
export function followFleet(onFleet, onTrust) {
  /** @type {Fleet} */
  const fleet = { apps: new Map(), sets: undefined, pulls: undefined, live: false };
  /** @type {Trust} */
  let trust = { state: "connecting" };
  /** @type {EventSource | undefined} */
  let source;
  /** Whether this connection has sent the apps. Until then, the server's "live" is not true of the page. */
  let hasApps = false;
  /** @type {Liveness | undefined} */
  let said;
  let [retry, watchdog, failures] = [0, 0, 0];

  function connect() {
    source?.close();
    clearTimeout(retry);
    if (document.hidden) return clearTimeout(watchdog);
    [hasApps, said] = [false, undefined];
    source = new EventSource("/api/stream");
    source.addEventListener("apps", (event) => receiveApps(JSON.parse(event.data)));
    source.addEventListener("sets", (event) => receiveSets(JSON.parse(event.data)));
    source.addEventListener("pulls", (event) => receivePulls(JSON.parse(event.data)));
    source.addEventListener("state", (event) => receiveState(JSON.parse(event.data)));
    source.addEventListener("error", fail);
  }

  /** @param {Changes} changes */
  function receiveApps({ reset, put, gone }) {
    if (reset) fleet.apps.clear();
    for (const key of gone) fleet.apps.delete(key);
    for (const app of put) fleet.apps.set(appKey(app), app);
    hasApps = true;
    if (said) judge(said);
    onFleet(fleet);
  }

  /** @param {SetSummary[]} sets */
  function receiveSets(sets) {
    fleet.sets = sets;
    onFleet(fleet);
  }

  /** @param {OpenPull[]} pulls */
  function receivePulls(pulls) {
    fleet.pulls = pulls;
    onFleet(fleet);
  }

  /** @param {Liveness} liveness */
  function receiveState(liveness) {
    [said, failures] = [liveness, 0];
    expectWithin(SILENCE_MS);
    if (hasApps || liveness.state !== "live") judge(liveness);
  }

  /** @param {Trust} now */
  function judge(now) {
    const wasLive = fleet.live;
    trust = now;
    fleet.live = now.state === "live";
    onTrust(now);
    if (fleet.live !== wasLive) onFleet(fleet);
  }

  /** A connection can stay open with nobody at its other end. @param {number} milliseconds */
  function expectWithin(milliseconds) {
    clearTimeout(watchdog);
    watchdog = setTimeout(() => {
      if (trust.state !== "signedOut" && trust.state !== "lost") judge({ state: "silent" });
      expectWithin(SILENCE_MS);
      connect();
    }, milliseconds);
  }

  function fail() {
    source?.close();
    said = undefined;
    // Proxies end long responses now and then, so one failure is not worth a warning.
    if (failures > 0) {
      if (trust.state !== "signedOut") judge({ state: "lost" });
      // An EventSource hides the status. If the login has run out, this request tells.
      fetchSession().catch((error) => error instanceof SessionExpired && !said && judge({ state: "signedOut" }));
    }
    retry = setTimeout(connect, Math.min(FIRST_RETRY_MS * 2 ** failures, LONGEST_RETRY_MS));
    failures += 1;
  }

  document.addEventListener("visibilitychange", () => {
    expectWithin(CATCH_UP_MS);
    connect();
  });
  addEventListener("online", connect);
  onTrust(trust);
  expectWithin(SILENCE_MS);
  connect();
}
