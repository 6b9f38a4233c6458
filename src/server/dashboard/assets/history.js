// What was deployed, when and by whom.

/** @import { HistoryEntry } from "./types.js" */
import { h } from "./dom.js";
import { ago, shortRevisions } from "./format.js";
import { button, empty, tag } from "./widgets.js";

/**
 * @param {HistoryEntry[]} entries newest first
 * @param {boolean} automated
 * @param {((entry: HistoryEntry) => void) | null} rollBack null if nothing may be changed
 */
export function historyView(entries, automated, rollBack) {
  if (entries.length === 0) return empty("Nothing deployed yet", "Each successful sync is listed here.");
  const items = entries.map((entry, index) => {
    const offer = rollBack && !automated && button("Roll back…", () => rollBack(entry));
    return item(entry, index === 0 ? tag("Latest", "good") : offer);
  });
  const hint = "An automated sync would undo a rollback. Revert the commit in Git, or turn automation off first.";
  return [h("ol", "card entries history", items), rollBack && automated && entries.length > 1 && h("p", "dim", hint)];
}

/** @param {HistoryEntry} entry @param {HTMLElement | false | null} end */
function item({ id, deployedAt, revisions, by, commit }, end) {
  const about = h(
    "p",
    "said",
    commit && [h("code", {}, shortRevisions(revisions)), ` by ${commit.author} · `],
    "deployed ",
    ago(deployedAt),
    by && (by === "automated" ? " automatically" : ` by ${by}`),
  );
  const title = h("strong", {}, commit?.subject ?? shortRevisions(revisions));
  return h("li", { "data-key": String(id) }, h("span", "number", `#${id}`), h("div", {}, title, about), end);
}
