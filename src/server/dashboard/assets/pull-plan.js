// What merging a pull request would do: first what matters most, then each app's diff.

/** @import { Content } from "./dom.js" */
/** @import { Fleet } from "./stream.js" */
/** @import { AppPlan, ObjectRef, PullPlan } from "./types.js" */
import { changesView } from "./diff.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { deletionList } from "./plan.js";
import { appPath } from "./router.js";
import { appKey } from "./stream.js";
import { notice, objectName, tag } from "./widgets.js";

/** With more apps than this, all start folded. */
const UNFOLDED = 3;

/** @type {Record<AppPlan["change"], string>} */
const TONES = { New: "good", Changed: "busy", Removed: "bad", Unchanged: "idle", Failed: "bad" };

/** @param {PullPlan} plan @param {Fleet} fleet */
export function pullPlanView({ apps, losses }, fleet) {
  /** @param {string} title @param {string} tone @param {(app: AppPlan) => Content[]} of */
  function section(title, tone, of) {
    const items = apps.flatMap((app) => of(app).map((it) => h("li", {}, h("strong", {}, app.name), ": ", it)));
    const attributes = { class: `deletions effects ${tone}`, "data-key": title };
    return items.length > 0 && h("section", attributes, h("h3", {}, title), h("ul", {}, items));
  }
  const [lost, deleted] = [losses.filter((it) => it.data), losses.filter((it) => !it.data)];
  return [
    section("Failed", "bad", ({ error }) => (error ? [h("span", "said", error)] : [])),
    lost.length > 0 && h("div", { "data-key": "Lost" }, deletionList("Lost", lost)),
    section("Refused", "bad", (app) => app.refusals.map(withReason)),
    section("Not checked", "warn", (app) => app.unchecked.map(withReason)),
    deleted.length > 0 && h("div", { "data-key": "Deleted" }, deletionList("Deleted", deleted)),
    section("Warnings", "warn", (app) =>
      app.warnings.filter((it) => !app.refusals.some(({ reason }) => it.includes(reason))),
    ),
    section("Recreated", "warn", (app) => recreated(app).map(objectName)),
    section("Restarted", "idle", (app) => app.restarts.map(objectName)),
    section("Moved", "idle", (app) => app.moves.map(({ object, to }) => [...objectName(object), ` to ${to}`])),
    section("Versions", "idle", (app) => app.versions.map((it) => [it.source, ...arrow(it)])),
    section("Images", "idle", (app) => app.images.map((it) => [...objectName(it.object), ...arrow(it)])),
    ...apps.map((app) => appView(app, apps.length <= UNFOLDED, fleet)),
  ];
}

/** @param {AppPlan} app */
const recreated = ({ steps }) => steps.filter(({ action }) => action === "Recreate").map(({ object }) => object);

/** @param {{object: ObjectRef, reason: string}} refusal */
const withReason = ({ object, reason }) => [...objectName(object), h("p", "said", reason)];

/** @param {{from: string, to: string}} change */
const arrow = ({ from, to }) => [" ", h("code", "removed", from || "none"), " → ", h("code", "added", to || "none")];

/** @param {AppPlan} app @param {boolean} open @param {Fleet} fleet */
function appView(app, open, fleet) {
  const exists = app.kind === "Application" && fleet.apps.has(appKey(app));
  const summary = h(
    "summary",
    {},
    h("strong", {}, app.name),
    " ",
    tag(app.change, TONES[app.change]),
    app.kind !== "Application" && [" ", tag("set")],
    app.diffs.length > 0 && h("span", "dim", ` ${count(app.diffs.length, "object")}`),
  );
  const body = h(
    "div",
    "stack",
    h(
      "p",
      "dim",
      app.parent && `Declared by ${app.parent}. `,
      exists && h("a", { href: appPath(app) }, "Open the app"),
    ),
    app.hold && notice("warn", `The prune guard would hold back deletions: ${app.hold}`),
    app.stays &&
      app.deletions.length > 0 &&
      deletionList("It stays until it is pruned, which would delete", app.deletions),
    app.diffs.length > 0 && changesView(app.diffs, app.steps),
  );
  return h("details", { class: "app-plan", open, "data-key": `${app.kind} ${appKey(app)}` }, summary, body);
}
