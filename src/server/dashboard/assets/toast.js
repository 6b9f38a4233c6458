// A short message at the foot of the page, which screen readers announce.

import { byId, h } from "./dom.js";

const SHOWN_MS = 4000;
let timer = 0;

/** @param {string} text */
export function toast(text) {
  byId("toast").replaceChildren(h("p", {}, text));
  clearTimeout(timer);
  timer = setTimeout(() => byId("toast").replaceChildren(), SHOWN_MS + text.length * 40);
}
