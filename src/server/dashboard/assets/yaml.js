// YAML and patches, with a little colour.

import { h } from "./dom.js";
import { codeBlock } from "./widgets.js";

/** Past this, an element for each line would make the page slow, so the text stays plain. */
const MOST_COLOURED_LINES = 3000;

/** @type {Record<string, string>} */
const PATCH_LINES = { "+": "added", "-": "removed", "@": "hunk" };

/** @param {string} label @param {string} text */
export const yamlView = (label, text) =>
  coloured(label, text, (line) => {
    const key = /^[ -]*[\w"][\w./"-]*:(?= |$)/.exec(line)?.[0] ?? "";
    return h("span", "line", key && h("span", "key", key), `${line.slice(key.length)}\n`);
  });

/** @param {string} label @param {string} text a unified diff */
export const patchView = (label, text) =>
  coloured(label, text, (line) => h("span", `line ${PATCH_LINES[line.charAt(0)] ?? ""}`, `${line}\n`));

/** @param {string} label @param {string} text @param {(line: string) => HTMLElement} draw */
function coloured(label, text, draw) {
  const lines = text.trimEnd().split("\n");
  return codeBlock(label, h("code", {}, lines.length > MOST_COLOURED_LINES ? text : lines.map(draw)));
}
