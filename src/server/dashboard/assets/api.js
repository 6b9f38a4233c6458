// Requests to the server.

/** @import * as T from "./types.js" */

/**
 * @template Answer
 * @param {string} path
 * @param {object} [body] makes it a POST
 * @returns {Promise<Answer>}
 */
async function request(path, body) {
  const headers = { "Content-Type": "application/json", "X-Skiff": "1" };
  const response = await fetch(path, body && { method: "POST", headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("Skiff cannot be reached.");
  });
  if (response.status === 401) {
    location.replace(`/login?${new URLSearchParams({ next: location.pathname + location.search })}`);
  }
  if (response.ok) return /** @type {Answer} */ (response.status === 204 ? undefined : await response.json());
  const refusal = await response.json().catch(() => null);
  throw new Error(refusal?.error ?? `Skiff answered with status ${response.status}.`);
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @type {() => Promise<T.Session>} */
export const fetchSession = () => request("/api/session");

/** @type {() => Promise<void>} */
export const logOut = () => request("/api/logout", {});

/** @typedef {ReturnType<typeof appApi>} AppApi */

/**
 * The requests about one app.
 * @param {string} page the path of its page
 */
export function appApi(page) {
  const base = `/api${page}`;
  /** @param {T.ObjectRef} object @param {Record<string, string>} [more] */
  const query = (object, more) => new URLSearchParams({ ...object, ...more });
  return {
    /** @type {() => Promise<T.Detail>} */
    detail: () => request(base),
    /** @type {() => Promise<T.Why>} */
    why: () => request(`${base}/why`),
    /** @type {() => Promise<T.TreeNode[]>} */
    tree: () => request(`${base}/tree`),
    /** @type {() => Promise<T.HistoryEntry[]>} */
    history: () => request(`${base}/history`),
    /** @type {(object?: T.ObjectRef) => Promise<T.ClusterEvent[]>} */
    events: (object) => request(object ? `${base}/events?${query(object)}` : `${base}/events`),
    /** @type {(object: T.ObjectRef) => Promise<T.Manifests>} */
    manifest: (object) => request(`${base}/manifest?${query(object)}`),
    /** @type {(pod: T.ObjectRef, container: string, previous: boolean) => Promise<{text: string}>} */
    logs: (pod, container, previous) =>
      request(`${base}/logs?${query(pod, { container, previous: String(previous), lines: "500" })}`),
    /** @type {(wish: T.Wish) => Promise<T.Preview>} */
    preview: (wish) => request(`${base}/preview`, wish),
    /** @type {(hard: boolean) => Promise<void>} */
    refresh: (hard) => request(`${base}/refresh`, { hard }),
    /** @type {() => Promise<void>} */
    terminate: () => request(`${base}/terminate`, {}),
    /** @type {(shown: T.Loss[]) => Promise<void>} */
    approve: (shown) => request(`${base}/approve`, { shown }),
    /** @type {(wish: T.Wish, dryRun: boolean, shown: T.Loss[]) => Promise<void>} */
    sync: (wish, dryRun, shown) => request(`${base}/sync`, { wish, dryRun, shown }),
  };
}
