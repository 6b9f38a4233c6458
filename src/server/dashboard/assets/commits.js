// Revisions, as links to their commits where the forge is known.

/** @import { CommitUrls, Deployed } from "./types.js" */
import { h } from "./dom.js";
import { shortRepo, shortRevision } from "./format.js";
import { outsideLink } from "./widgets.js";

/** @param {CommitUrls} urls @param {string | undefined} repoUrl @param {string} revision */
export function revisionLink(urls, repoUrl, revision) {
  const isLinked = repoUrl && Object.hasOwn(urls, repoUrl) && /^([0-9a-f]{40}|[0-9a-f]{64})$/.test(revision);
  const label = shortRevision(revision);
  return h("code", "commit", isLinked ? outsideLink(urls[repoUrl] + revision, label) : label);
}

/** @param {CommitUrls} urls @param {{repoUrl: string}[]} sources @param {string[]} revisions one for each source */
export function revisionLinks(urls, sources, revisions) {
  const paired = sources.length === revisions.length ? sources : [];
  const links = revisions.flatMap((it, index) => [index > 0 && ", ", revisionLink(urls, paired[index]?.repoUrl, it)]);
  return h("span", {}, links);
}

/** One line for each source, which is named if there are several. @param {CommitUrls} urls @param {Deployed[]} sources */
export const sourceLines = (urls, sources) =>
  sources.map(({ repoUrl, path, revision }) =>
    h(
      "div",
      { title: repoUrl },
      revisionLink(urls, repoUrl, revision),
      sources.length > 1 && ` ${path || shortRepo(repoUrl)}`,
    ),
  );
