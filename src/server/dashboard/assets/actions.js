// The buttons that change an app.

/** @import { AppApi } from "./api.js" */
/** @import { Detail, Loss } from "./types.js" */
import { messageOf } from "./api.js";
import { openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { deletionList } from "./plan.js";
import { openSyncDialog } from "./sync-dialog.js";
import { toast } from "./toast.js";
import { button, notice } from "./widgets.js";

/** @typedef {{api: AppApi, name: string, onSync: () => void}} Target */

/** @param {Target} target @param {Detail} detail */
export function actionButtons(target, { summary, awaitingApproval, prunes }) {
  const idle = summary.phase !== "Running" && summary.phase !== "Terminating";
  const awaited = awaitingApproval.length > 0;
  return [
    button("Refresh", () => refresh(target, false)),
    button("Hard refresh", () => refresh(target, true)),
    summary.phase === "Running" && button("Terminate…", () => terminate(target)),
    idle && !summary.deleting && button("Sync…", () => openSyncDialog(target, prunes), awaited ? "" : "primary"),
    awaited && button("Approve…", () => approve(target, awaitingApproval, summary.deleting), "primary"),
  ];
}

/** @param {Target} target @param {boolean} hard */
function refresh({ api }, hard) {
  const done = hard ? "Rendering afresh, with no cache" : "Checking Git and the cluster";
  api.refresh(hard).then(
    () => toast(done),
    (error) => toast(messageOf(error)),
  );
}

/** @param {Target} target */
function terminate({ api, name }) {
  openDialog(`Terminate the sync of ${name}`, () => ({
    body: h(
      "p",
      {},
      "The sync stops where it is, and hooks that are still running are deleted. What it has applied stays.",
    ),
    label: "Terminate",
    danger: true,
    confirm: api.terminate,
  }));
}

/**
 * @param {Target} target
 * @param {Loss[]} shown fixed while the dialog is open; the server refuses if more awaits
 * @param {boolean} deleting whether the app is, in which case all its objects wait for those that ask
 */
function approve({ api, name }, shown, deleting) {
  const objects = count(shown.length, "object");
  openDialog(`Approve deletions in ${name}`, () => ({
    body: [
      deletionList(`${objects} will be deleted`, shown),
      deleting && notice("bad", `${name} is being deleted. Once you approve, all of these are deleted.`),
      h("p", "dim", "This cannot be undone, and data that they hold may go with them."),
    ],
    label: deleting ? "Delete the app and its objects" : `Delete ${objects}`,
    danger: true,
    confirm: () => api.approve(shown).then(() => toast("Approved")),
  }));
}
