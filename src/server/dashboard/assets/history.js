// What was deployed, when and by whom.

/** @import { CommitUrls, HistoryEntry } from "./types.js" */
import { revisionLink, revisionLinks, sourceLines } from "./commits.js";
import { h } from "./dom.js";
import { ago, byWhom } from "./format.js";
import { button, empty, tag } from "./widgets.js";

/**
 * @param {HistoryEntry[]} entries newest first
 * @param {CommitUrls} urls
 * @param {((entry: HistoryEntry) => void) | null} rollBack null if nothing may be changed
 */
export function historyView(entries, urls, rollBack) {
  if (entries.length === 0) return empty("Nothing deployed yet", "Each successful sync is listed here.");
  const items = entries.map((entry) =>
    item(entry, urls, entry.running ? tag("Running", "good") : rollBack && button("Roll back…", () => rollBack(entry))),
  );
  return h("ol", "card entries history", items);
}

/** @param {HistoryEntry} entry @param {CommitUrls} urls @param {HTMLElement | false | null} end */
function item({ id, deployedAt, revisions, by, commit, sources }, urls, end) {
  const about = h(
    "p",
    "said",
    commit && [revisionLink(urls, sources[0]?.repoUrl, revisions[0] ?? ""), ` by ${commit.author} · `],
    "deployed ",
    ago(deployedAt),
    byWhom(by),
  );
  const title = h("strong", {}, commit?.subject ?? revisionLinks(urls, sources, revisions));
  return h(
    "li",
    { "data-key": String(id) },
    h("span", "number", `#${id}`),
    h("div", {}, title, about, sources.length > 1 && h("div", "dim sources", sourceLines(urls, sources))),
    end,
  );
}
