// Pausing an app, and what the page says while a pause or a rollback holds it.

/** @import { Target } from "./actions.js" */
/** @import { Content } from "./dom.js" */
/** @import { Summary } from "./types.js" */
import { messageOf } from "./api.js";
import { openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { ago } from "./format.js";
import { icon } from "./icons.js";
import { toast } from "./toast.js";
import { button, select, tag } from "./widgets.js";

/** @type {[seconds: string, text: string][]} */
const LENGTHS = [
  ["", "Until it is resumed"],
  ["1800", "30 minutes"],
  ["7200", "2 hours"],
  ["28800", "8 hours"],
  ["86400", "1 day"],
  ["604800", "1 week"],
];

/** @param {Target} target */
export function openPauseDialog({ api, name }) {
  let [reason, seconds] = ["", ""];
  const oninput = (/** @type {Event} */ { target }) => {
    reason = /** @type {HTMLInputElement} */ (target).value;
  };
  const choose = (/** @type {string} */ value) => {
    seconds = value;
  };
  openDialog(`Pause ${name}`, () => ({
    body: [
      h("p", {}, "Skiff goes on comparing it with Git, and neither syncs nor heals it. You can still sync it by hand."),
      h("label", "field", "Reason", h("input", { id: "reason", maxlength: "200", autocomplete: "off", oninput })),
      h("label", "field", "For", select("For", LENGTHS, seconds, choose)),
    ],
    label: "Pause",
    danger: false,
    confirm: () => api.pause(reason.trim(), seconds ? Number(seconds) : undefined),
  }));
}

/** @param {Target} target @param {Summary} app */
export function resume({ api, name }, app) {
  if (!app.rollback) {
    return api.resume().then(
      () => toast("Resumed"),
      (error) => toast(messageOf(error)),
    );
  }
  openDialog(`Resume ${name}`, () => ({
    body: h("p", {}, "This ends the rollback. An automated sync then deploys what Git has now, which you had left."),
    label: "Resume",
    danger: false,
    confirm: api.resume,
  }));
}

/** The words for what holds an app, as the list shows and finds them. @param {Summary} app */
export const holdWords = (app) => [
  ...(app.pause || app.skipped ? ["paused"] : []),
  ...(app.rollback ? ["rolled back"] : []),
];

/** @param {Summary} app */
export const holdTags = (app) => holdWords(app).map((text) => tag(text, "warn"));

/** @param {Summary} app @param {Target | null} target null if nothing may be changed */
export function holdNotices(app, target) {
  const { pause, rollback, skipped } = app;
  const offer = () => target && button("Resume", () => resume(target, app));
  const annotation = h("code", {}, "argocd.argoproj.io/skip-reconcile");
  return [
    skipped &&
      hold("Paused", [" by the annotation ", annotation, ", on it or on its cluster. What you see is from before."]),
    pause &&
      hold(
        "Paused",
        [
          // An annotation that was written by hand has no author and no time.
          ...(pause.by ? [` by ${pause.by} `, ago(pause.at)] : []),
          pause.reason ? `: ${pause.reason}` : "",
          ...(pause.until ? [". It ends ", ago(pause.until), "."] : []),
        ],
        offer(),
      ),
    rollback &&
      hold(
        `Rolled back to #${rollback.to}`,
        [
          rollback.automatic ? " automatically " : ` by ${rollback.by} `,
          ago(rollback.at),
          ". It holds until Git renders something else, or you resume.",
        ],
        offer(),
      ),
  ];
}

/** @param {string} title @param {Content} story @param {Content} [action] */
const hold = (title, story, action) =>
  h("div", "notice hold warn", icon("pause"), h("p", {}, h("strong", {}, title), story), action);
