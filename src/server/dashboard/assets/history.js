// What was deployed, when and by whom.

/** @import { HistoryEntry } from "./types.js" */
import { h } from "./dom.js";
import { ago, byWhom, shortRevisions, sourceLines } from "./format.js";
import { button, empty, tag } from "./widgets.js";

/**
 * @param {HistoryEntry[]} entries newest first
 * @param {((entry: HistoryEntry) => void) | null} rollBack null if nothing may be changed
 */
export function historyView(entries, rollBack) {
  if (entries.length === 0) return empty("Nothing deployed yet", "Each successful sync is listed here.");
  const items = entries.map((entry) =>
    item(entry, entry.running ? tag("Running", "good") : rollBack && button("Roll back…", () => rollBack(entry))),
  );
  return h("ol", "card entries history", items);
}

/** @param {HistoryEntry} entry @param {HTMLElement | false | null} end */
function item({ id, deployedAt, revisions, by, commit, sources }, end) {
  const about = h(
    "p",
    "said",
    commit && [h("code", {}, shortRevisions(revisions.slice(0, 1))), ` by ${commit.author} · `],
    "deployed ",
    ago(deployedAt),
    byWhom(by),
  );
  const title = h("strong", {}, commit?.subject ?? shortRevisions(revisions));
  return h(
    "li",
    { "data-key": String(id) },
    h("span", "number", `#${id}`),
    h("div", {}, title, about, sources.length > 1 && h("div", "dim sources", sourceLines(sources))),
    end,
  );
}
