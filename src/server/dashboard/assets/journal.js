// What Skiff and people did to an app, newest first, down to each field.

/** @import { Detail, JournalEntry, ObjectChange } from "./types.js" */
import { revisionLinks } from "./commits.js";
import { fieldTable } from "./diff.js";
import { h } from "./dom.js";
import { ago, byWhom, count, objectKey } from "./format.js";
import { actionTag } from "./plan.js";
import { badge } from "./status.js";
import { command, empty, objectName } from "./widgets.js";

/** Older entries start folded. */
const UNFOLDED = 3;

/** @param {JournalEntry[]} entries @param {Detail | undefined} detail */
export function journalView(entries, detail) {
  if (entries.length === 0) return empty("Nothing recorded yet", "Syncs, heals, pauses and approvals are listed here.");
  return h(
    "ol",
    "stack journal",
    entries.map((it, index) => entry(it, index, detail)),
  );
}

/** @param {JournalEntry} entry @param {number} index @param {Detail | undefined} detail */
function entry({ id, at, kind, by, revisions, outcome, note, changes, more }, index, detail) {
  const title = h(
    "div",
    "subject",
    h("strong", {}, kind),
    outcome && badge(outcome),
    revisions.length > 0 && revisionLinks(detail?.commitUrls ?? {}, detail?.sources ?? [], revisions),
    h("span", "dim", ago(at), byWhom(by)),
  );
  const objects = h(
    "details",
    { open: index < UNFOLDED },
    h("summary", "dim", `${count(changes.length + more, "object")} changed`),
    changes.map(change),
    more > 0 && h("p", "change dim", `${more} more did not fit in the journal.`),
  );
  const head = h("header", {}, title, note && h("p", "said", note));
  return h("li", { class: "card", "data-key": id, "data-kind": kind }, head, changes.length + more > 0 && objects);
}

/** @param {ObjectChange} change */
function change({ object, change, fields, more, undo }) {
  const rows = fields.map((it) => ({ pointer: it.pointer, live: it.old, desired: it.new, manager: it.manager }));
  return h(
    "div",
    { class: "change", "data-key": objectKey(object) },
    h("p", "subject", actionTag(change === "Delete" ? "Prune" : change), h("span", {}, objectName(object))),
    rows.length > 0 && fieldTable(rows, "Before", "After"),
    more > 0 && h("p", "subject dim", `And ${count(more, "more field")}.`),
    undo && h("div", "undo", h("p", "dim", "To bring the edit back, pause the app and run:"), command(undo)),
  );
}
