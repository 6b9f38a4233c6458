// How each state looks: a tone, a shape and a word.

/** @import { Attention, Health, Phase, State, SyncStatus } from "./types.js" */
/** @import { IconName } from "./icons.js" */
import { h } from "./dom.js";
import { icon } from "./icons.js";

/** @typedef {Attention | Health | Phase | State | SyncStatus | "Passed"} Status */

/** @type {Record<Status, [tone: string, shape: IconName, word?: string]>} */
const LOOKS = {
  Broken: ["bad", "alert"],
  Waiting: ["warn", "pause"],
  Busy: ["busy", "spin"],
  Fine: ["good", "check"],
  Healthy: ["good", "check"],
  Suspended: ["idle", "pause"],
  Progressing: ["busy", "spin"],
  Missing: ["warn", "minus"],
  Degraded: ["bad", "alert"],
  Unknown: ["idle", "unknown"],
  Synced: ["good", "check"],
  OutOfSync: ["warn", "differs", "Out of sync"],
  Running: ["busy", "spin"],
  Terminating: ["warn", "spin"],
  Succeeded: ["good", "check"],
  Failed: ["bad", "alert"],
  Error: ["bad", "alert"],
  Pending: ["idle", "ring"],
  Passed: ["good", "check"],
  Done: ["good", "check"],
  Skipped: ["idle", "minus"],
};

/** The class that sets `--tone`. @param {Status} status */
export const tone = (status) => LOOKS[status][0];

/** @param {Status} status */
export const word = (status) => LOOKS[status][2] ?? status;

/** The shape and the word. @param {Status} status */
export const badge = (status) => h("span", `badge ${tone(status)}`, icon(LOOKS[status][1]), word(status));

/** The shape alone, with the word for screen readers. @param {Status} status */
export function mark(status) {
  const attributes = { class: `mark ${tone(status)}`, role: "img", "aria-label": word(status), title: word(status) };
  return h("span", attributes, icon(LOOKS[status][1]));
}
