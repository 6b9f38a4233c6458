// The buttons that change an app.

/** @import { AppApi } from "./api.js" */
/** @import { AppName } from "./router.js" */
/** @import { Detail } from "./types.js" */
import { appApi, messageOf } from "./api.js";
import { openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { ago, byWhom, count, shortRevisions } from "./format.js";
import { restartAll } from "./object-actions.js";
import { openPauseDialog } from "./pause.js";
import { deletionList } from "./plan.js";
import { appPath, go } from "./router.js";
import { openSyncDialog } from "./sync-dialog.js";
import { toast } from "./toast.js";
import { button, notice } from "./widgets.js";

/** @typedef {{api: AppApi, name: string, onSync: () => void}} Target */

/** @param {AppName} app @returns {Target} */
export const targetOf = (app) => ({
  api: appApi(appPath(app)),
  name: app.name,
  onSync: () => go(`${appPath(app)}/sync`),
});

/** @param {Target} target @param {Detail} detail */
export function actionButtons(target, detail) {
  const { summary, awaitingApproval, prunes, images, may } = detail;
  const idle = summary.phase !== "Running" && summary.phase !== "Terminating";
  const awaited = may.sync && awaitingApproval.length > 0;
  const managed = !summary.deleting && !summary.skipped;
  return [
    may.refresh && button("Refresh", () => refresh(target, false)),
    may.refresh && button("Hard refresh", () => refresh(target, true)),
    may.restart && managed && images.length > 0 && button("Restart…", () => restartAll(target)),
    may.sync && managed && !summary.pause && button("Pause…", () => openPauseDialog(target)),
    may.sync && summary.phase === "Running" && button("Terminate…", () => terminate(target, detail)),
    may.sync && idle && managed && button("Sync…", () => openSyncDialog(target, prunes), awaited ? "" : "primary"),
    awaited && button("Approve…", () => approve(target, detail), "primary"),
  ];
}

/** @param {Target} target @param {boolean} hard */
export function refresh({ api }, hard) {
  const done = hard ? "Rendering afresh, with no cache" : "Checking Git and the cluster";
  api.refresh(hard).then(
    () => toast(done),
    (error) => toast(messageOf(error)),
  );
}

/** The server refuses if another sync runs by then. @param {Target} target @param {Detail} detail */
export function terminate({ api, name }, { timeline }) {
  if (!timeline || timeline.finishedAt) return toast(`No sync of ${name} is under way.`);
  const { revisions, startedAt, by } = timeline;
  openDialog(`Terminate the sync of ${name}`, () => ({
    body: [
      h("p", "dim", h("code", {}, shortRevisions(revisions)), " started ", ago(startedAt), byWhom(by)),
      h(
        "p",
        {},
        "The sync stops where it is, and hooks that are still running are deleted. What it has applied stays.",
      ),
    ],
    label: "Terminate",
    danger: true,
    confirm: () => api.terminate(startedAt),
  }));
}

/**
 * The list is fixed while the dialog is open, and the server refuses if more awaits.
 * @param {Target} target
 * @param {Detail} detail
 */
export function approve({ api, name }, { awaitingApproval: shown, summary: { deleting } }) {
  if (shown.length === 0) return toast(`Nothing in ${name} awaits approval.`);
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
