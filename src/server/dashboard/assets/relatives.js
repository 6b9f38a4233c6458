// How apps and sets belong together: the children of an app of apps, its parents, and the set that made an app.

/** @import { Fleet } from "./stream.js" */
/** @import { Attention, Detail, ObjectRef, SetSummary, Summary } from "./types.js" */
import { h } from "./dom.js";
import { clusterName } from "./format.js";
import { appPath, setPath } from "./router.js";
import { mark } from "./status.js";
import { appKey } from "./stream.js";

/** @typedef {{path: string, summary: Summary | SetSummary}} Relative */

/**
 * The app or set that an object is, if Skiff runs it.
 * @param {Fleet} fleet
 * @param {ObjectRef} object
 * @returns {Relative | undefined}
 */
export function relativeOf({ apps, sets }, object) {
  if (object.group !== "argoproj.io") return undefined;
  const app = object.kind === "Application" && apps.get(appKey(object));
  if (app) return { path: appPath(app), summary: app };
  const set = object.kind === "ApplicationSet" && sets?.find((it) => appKey(it) === appKey(object));
  return set ? { path: setPath(set.name), summary: set } : undefined;
}

/** Likewise for an object of `app`. One in another cluster may just have the same name. @param {Fleet} fleet @param {Summary} app @param {ObjectRef} object */
export const childOf = (fleet, app, object) =>
  clusterName(app.destination) === "in-cluster" ? relativeOf(fleet, object) : undefined;

/** @param {Fleet} fleet @param {Summary} app */
export const setOf = ({ sets }, app) => (app.set ? sets?.find(({ name }) => name === app.set) : undefined);

/** Links to the apps and the set that declare this app. @param {Fleet} fleet @param {Summary} app @param {Detail} [detail] */
export function ownerLinks(fleet, app, detail) {
  const parents = (detail?.parents ?? []).map((it) =>
    link(appPath(it), it.name, fleet.apps.get(appKey(it))?.attention),
  );
  return app.set ? [...parents, link(setPath(app.set), `Set ${app.set}`, setOf(fleet, app)?.attention)] : parents;
}

/** @param {string} href @param {string} text @param {Attention} [attention] */
const link = (href, text, attention) => h("a", { class: "relative", href }, attention && mark(attention), text);
