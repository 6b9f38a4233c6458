// The address bar holds all that decides what is shown, so every view can be shared as a link.

/** @import { ObjectRef } from "./types.js" */

/** @typedef {{namespace: string, name: string}} AppName */
/** @typedef {{repository: string, number: number}} PullName */

let onRoute = () => {};

/** @param {() => void} listener called whenever the address changes */
export function startRouter(listener) {
  onRoute = listener;
  addEventListener("popstate", listener);
  document.addEventListener("click", (event) => {
    const link = event.target instanceof Element ? event.target.closest("a") : null;
    const modified = event.metaKey || event.ctrlKey || event.shiftKey || event.altKey;
    if (!link || modified || link.target || link.origin !== location.origin) return;
    event.preventDefault();
    go(link.href);
  });
}

/** @param {string} url */
export function go(url) {
  if (new URL(url, location.href).href !== location.href) history.pushState(null, "", url);
  onRoute();
}

/** @param {string} name */
export const parameter = (name) => new URLSearchParams(location.search).get(name) ?? "";

/**
 * Changes the query without adding to the browser's history.
 * @param {string} name
 * @param {string} value empty removes it
 */
export function setParameter(name, value) {
  const url = new URL(location.href);
  if (value) url.searchParams.set(name, value);
  else url.searchParams.delete(name);
  history.replaceState(null, "", url);
  onRoute();
}

/** @returns {(AppName & {tab: string}) | null} null on any page but an app's */
export function currentApp() {
  // Names of namespaces and Applications hold nothing that a URL escapes.
  const [, section, namespace, name, tab = ""] = location.pathname.split("/");
  return section === "apps" && namespace && name ? { namespace, name, tab } : null;
}

/** @returns {string | null} the name of the ApplicationSet that the address shows */
export const currentSet = () => /^\/sets\/([^/]+)\/?$/.exec(location.pathname)?.[1] ?? null;

/** @param {string} name */
export const setPath = (name) => `/sets/${name}`;

/** @returns {PullName | null} */
export function currentPull() {
  const number = /^\/pulls\/(\d+)$/.exec(location.pathname)?.[1];
  return number ? { repository: parameter("repository"), number: Number(number) } : null;
}

/** @param {PullName} pull */
export const pullPath = ({ repository, number }) => `/pulls/${number}?${new URLSearchParams({ repository })}`;

/** @returns {ObjectRef | null} */
export function currentObject() {
  const [kind, name] = [parameter("kind"), parameter("name")];
  return kind && name ? { group: parameter("group"), kind, namespace: parameter("namespace"), name } : null;
}

/** @param {AppName} app */
export const appPath = (app) => `/apps/${app.namespace}/${app.name}`;

/**
 * The address that opens an object over the current tab.
 * @param {ObjectRef} object
 * @param {string} [page] another path to open it over
 */
export function objectPath(object, page = location.pathname) {
  return `${page}?${new URLSearchParams(Object.entries(object).filter(([, value]) => value))}`;
}
