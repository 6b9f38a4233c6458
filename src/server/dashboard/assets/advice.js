// The button that does what a piece of advice says. It may be about another app than the page's, such as a child.

/** @import { Target } from "./actions.js" */
/** @import { Advice, Detail } from "./types.js" */
import { approve, refresh, targetOf, terminate } from "./actions.js";
import { messageOf } from "./api.js";
import { h } from "./dom.js";
import { restartAll } from "./object-actions.js";
import { resume } from "./pause.js";
import { appPath, objectPath, setPath } from "./router.js";
import { openSyncDialog } from "./sync-dialog.js";
import { toast } from "./toast.js";
import { button } from "./widgets.js";

const SET_PREFIX = "appset/";

/** @type {Partial<Record<Advice["verb"], [label: string, tab: string]>>} */
const LINKS = {
  journal: ["Open the journal", "/journal"],
  diff: ["See the diff", "/diff"],
  logs: ["Read the logs", ""],
  why: ["Open the app", ""],
};

/** @type {Partial<Record<Advice["verb"], [label: string, act: (target: Target, detail: Detail) => unknown]>>} */
const BUTTONS = {
  sync: ["Sync…", (target, { prunes }) => openSyncDialog(target, prunes)],
  syncPrune: ["Sync and prune…", (target) => openSyncDialog(target, true)],
  refresh: ["Refresh", (target) => refresh(target, false)],
  hardRefresh: ["Hard refresh", (target) => refresh(target, true)],
  approve: ["Approve…", approve],
  terminate: ["Terminate…", terminate],
  resume: ["Resume", (target, { summary }) => resume(target, summary)],
  rollback: ["Roll back…", rollBack],
  restart: ["Restart…", restartAll],
};

/** @param {Advice} advice @param {boolean} readOnly */
export function adviceButton({ verb, namespace, app, object }, readOnly) {
  // A set's page has its own buttons.
  if (app.startsWith(SET_PREFIX)) {
    const href = setPath(app.slice(SET_PREFIX.length));
    return href !== location.pathname && h("a", { class: "button", href }, "Open the set");
  }
  const [name, link, action] = [{ namespace, name: app }, LINKS[verb], BUTTONS[verb]];
  if (link) {
    const page = appPath(name) + link[1];
    return h("a", { class: "button", href: verb === "logs" && object ? objectPath(object, page) : page }, link[0]);
  }
  if (!action || readOnly) return null;
  const [target, [label, act], page] = [targetOf(name), action, location.pathname];
  return button(label, () =>
    target.api
      .detail()
      .then((detail) => location.pathname === page && act(target, detail))
      .catch((error) => toast(messageOf(error))),
  );
}

/** @param {Target} target @param {Detail} detail */
async function rollBack(target, { prunes }) {
  const [{ id }, history] = await Promise.all([target.api.rollbackTarget(), target.api.history()]);
  const entry = history.find((it) => it.id === id);
  if (!entry) throw new Error(`Release #${id} is no longer in the history of ${target.name}.`);
  openSyncDialog(target, prunes, { entry });
}
