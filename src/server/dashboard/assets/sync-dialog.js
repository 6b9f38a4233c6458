// Asks before a sync or a rollback. Only a plan that is on the screen can be confirmed.

/** @import { Target } from "./actions.js" */
/** @import { Question } from "./dialog.js" */
/** @import { HistoryEntry, ObjectRef, Preview } from "./types.js" */
import { openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { Feed } from "./feed.js";
import { count, objectKey, shortRevisions } from "./format.js";
import { deletionList, planView } from "./plan.js";
import { checkbox, notice, showFeed } from "./widgets.js";

/**
 * @param {Target} target
 * @param {boolean} prunes whether the app's policy does
 * @param {{entry?: HistoryEntry, only?: ObjectRef}} [scope] an entry makes it a rollback
 */
export function openSyncDialog({ api, name, onSync }, prunes, { entry, only } = {}) {
  /** None means the whole app. @type {ObjectRef[]} */
  let chosen = only ? [only] : [];
  /** The objects that differ, by the last plan of the whole app. @type {ObjectRef[]} */
  let offered = [];
  let dryRun = false;
  let plan = planFor(prunes);
  const draw = openDialog(entry ? `Roll ${name} back to #${entry.id}` : `Sync ${name}`, ask, () =>
    replan(plan.wish.prune),
  );

  /** Each choice gets a feed of its own, so that the preview of another is never shown with it. @param {boolean} prune */
  function planFor(prune) {
    const wish = { manual: true, prune, historyId: entry?.id, resources: chosen };
    const feed = new Feed(
      () => api.preview(wish),
      () => draw(),
    );
    feed.load();
    return { wish, feed };
  }

  /** @param {boolean} prune */
  function replan(prune) {
    plan = planFor(prune);
    draw();
  }

  /** @param {ObjectRef} object */
  function choice(object) {
    const others = chosen.filter((it) => objectKey(it) !== objectKey(object));
    const box = checkbox(
      `${object.kind} ${object.name}`,
      object.namespace,
      others.length < chosen.length,
      (checked) => {
        chosen = checked ? [...others, object] : others;
        replan(plan.wish.prune);
      },
    );
    return h("li", { "data-key": objectKey(object) }, box);
  }

  /** @param {boolean} checked */
  function setDryRun(checked) {
    dryRun = checked;
    draw();
  }

  /** @param {Preview} preview */
  async function send(preview) {
    await api.sync(plan.wish, dryRun, preview);
    onSync();
  }

  /** @returns {Question} */
  function ask() {
    const preview = plan.feed.value;
    const doomed = preview && !dryRun ? preview.deletions.length : 0;
    if (preview && !entry && chosen.length === 0) offered = preview.diffs.map(({ object }) => object);
    const verb = entry ? "Roll back" : chosen.length > 0 ? `Sync ${count(chosen.length, "object")}` : "Sync";
    const chooser = h("details", "chooser", h("summary", {}, "Choose objects"), h("ul", {}, offered.map(choice)));
    const names = chosen.map(({ kind, name }) => `${kind} ${name}`).join(", ");
    const choices = h(
      "div",
      "choices",
      checkbox("Prune", "Delete what is no longer in Git", plan.wish.prune, replan),
      checkbox("Dry run", "Check it all, and change nothing", dryRun, setDryRun),
    );
    return {
      body: [
        choices,
        offered.length > 1 && chooser,
        names && h("p", { "data-key": "only" }, `Only ${names}. No hook runs.`),
        ...showFeed(plan.feed, (value) => previewView(value, dryRun, entry)),
      ],
      label: dryRun ? "Start dry run" : doomed ? `${verb} and delete ${count(doomed, "object")}` : verb,
      danger: doomed > 0,
      confirm: preview ? () => send(preview) : null,
    };
  }
}

/** @param {Preview} preview @param {boolean} dryRun @param {HistoryEntry} [entry] */
function previewView(preview, dryRun, entry) {
  const doomed = preview.deletions;
  const title = `${count(doomed.length, "object")} ${dryRun ? "would" : "will"} be deleted`;
  return [
    h(
      "p",
      {},
      "To revision ",
      h("code", {}, shortRevisions(preview.revisions)),
      entry?.commit && `: ${entry.commit.subject}`,
    ),
    entry &&
      h("p", "dim", "Automated sync leaves a rollback in place until Git renders something else, or you resume."),
    doomed.length > 0 ? deletionList(title, doomed) : h("p", "dim", "Nothing will be pruned."),
    ...preview.warnings.map((warning) => notice("warn", warning)),
    preview.steps.length > 0 && h("div", "card", planView(preview.steps)),
  ];
}
