// Requests to the server.

/** @import * as T from "./types.js" */

/** The sign-on proxy in front of Skiff wants a new sign-in. */
export class SessionExpired extends Error {
  message = "Your session has expired. Reload the page to sign in again.";
}

/**
 * @template Answer
 * @param {string} path
 * @param {object} [body] makes it a POST
 * @returns {Promise<Answer>}
 */
async function request(path, body) {
  const headers = { "Content-Type": "application/json", "X-Skiff": "1" };
  const post = body && { method: "POST", headers, body: JSON.stringify(body) };
  const response = await fetch(path, { ...post, redirect: "manual" }).catch(() => {
    throw new Error("Skiff cannot be reached.");
  });
  if (response.status === 204) return /** @type {Answer} */ (undefined);
  // Skiff's API neither redirects nor answers with a page, so a proxy did.
  const isPage = response.headers.get("Content-Type")?.startsWith("text/html");
  if (response.type === "opaqueredirect" || (isPage && (response.ok || response.status === 403))) {
    throw new SessionExpired();
  }
  if (response.ok) return response.json();
  const refusal = await response.json().catch(() => null);
  if (response.status === 401) {
    if (refusal?.signIn !== "password") throw new SessionExpired();
    location.replace(`/login?${new URLSearchParams({ next: location.pathname + location.search })}`);
  }
  throw new Error(refusal?.error ?? `Skiff answered with status ${response.status}.`);
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @type {() => Promise<T.Session>} */
export const fetchSession = () => request("/api/session");

/** @type {() => Promise<void>} */
export const logOut = () => request("/api/logout", {});

/** @type {(pull: {repository: string, number: number}) => Promise<T.PullPlan | null>} */
export const fetchPullPlan = ({ repository, number }) =>
  request(`/api/pulls/${number}?${new URLSearchParams({ repository })}`);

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
    /** @type {(startedAt: string) => Promise<void>} */
    terminate: (startedAt) => request(`${base}/terminate`, { startedAt }),
    /** @type {(shown: T.Loss[]) => Promise<void>} */
    approve: (shown) => request(`${base}/approve`, { shown }),
    /** @type {(wish: T.Wish, dryRun: boolean, preview: T.Preview) => Promise<void>} */
    sync: (wish, dryRun, { revisions, deletions, digest }) =>
      request(`${base}/sync`, { wish: { ...wish, revisions }, dryRun, shown: deletions, seen: digest }),
    /** @type {() => Promise<T.JournalEntry[]>} */
    journal: () => request(`${base}/journal`),
    /** @type {() => Promise<{id: number}>} */
    rollbackTarget: () => request(`${base}/rollback-target`),
    /** @type {(reason: string, seconds?: number) => Promise<void>} */
    pause: (reason, seconds) => request(`${base}/pause`, { reason, seconds }),
    /** @type {() => Promise<void>} */
    resume: () => request(`${base}/resume`, {}),
    /** @type {(object: T.ObjectRef, action: T.ObjectAction) => Promise<{message: string}>} */
    act: (object, action) => request(`${base}/act`, { object, action }),
    /** @type {() => Promise<{restarted: T.ObjectRef[]}>} */
    restart: () => request(`${base}/restart`, {}),
  };
}

/** The requests about one ApplicationSet. @param {string} name */
export function setApi(name) {
  return {
    /** @type {() => Promise<T.Why>} */
    why: () => request(`/api/sets/${name}/why`),
    /** @type {(shown: T.Loss[]) => Promise<void>} */
    approve: (shown) => request(`/api/sets/${name}/approve`, { shown }),
  };
}
