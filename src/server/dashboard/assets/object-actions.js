// What can be done to one object of an app, and to all its workloads.

/** @import { Target } from "./actions.js" */
/** @import { Detail, ObjectAction, TreeNode } from "./types.js" */
import { openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { openSyncDialog } from "./sync-dialog.js";
import { toast } from "./toast.js";
import { button } from "./widgets.js";

/** @type {Record<ObjectAction, [label: string, effect: string]>} */
const ACTIONS = {
  restart: ["Restart", "Its pods are replaced, as its rollout strategy says."],
  runNow: ["Run now", "A Job is made from its template, outside its schedule."],
  refresh: ["Refresh", "Its Secret is read again from the store."],
  deletePod: ["Delete pod", "The pod stops, and its emptyDir volumes go. Only a pod that has an owner is replaced."],
};

/**
 * @param {Target} target
 * @param {Detail} detail
 * @param {TreeNode} node
 * @param {(outcome: string) => void} onDone
 */
export function objectButtons(target, { may, prunes, summary }, { object, sync, health, hook, actions }, onDone) {
  const offered = health === "Missing" ? [] : actions;
  const buttons = offered.map((action) => {
    const [label, effect] = ACTIONS[action];
    const ask = () => ({
      body: h("p", {}, effect),
      label,
      danger: action === "deletePod",
      confirm: () => target.api.act(object, action).then(({ message }) => onDone(message)),
    });
    return button(`${label}…`, () => openDialog(`${label}: ${object.name}`, ask));
  });
  if (!may.sync || !sync || hook || summary.deleting) return buttons;
  return [...buttons, button("Sync only this…", () => openSyncDialog(target, prunes, { only: object }))];
}

/** @param {Target} target */
export function restartAll({ api, name }) {
  openDialog(`Restart ${name}`, () => ({
    body: h("p", {}, "Each Deployment, StatefulSet and DaemonSet of the app replaces its pods."),
    label: "Restart",
    danger: false,
    confirm: () => api.restart().then(({ restarted }) => toast(`Restarting ${count(restarted.length, "workload")}`)),
  }));
}
