// Small pieces that several views share.

/** @import { Content } from "./dom.js" */
/** @import { Feed } from "./feed.js" */
/** @import { ObjectRef } from "./types.js" */
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { objectPath } from "./router.js";
import { toast } from "./toast.js";

/** @param {string} label @param {() => unknown} onclick @param {string} [look] */
export const button = (label, onclick, look = "") =>
  h("button", { type: "button", class: `button ${look}`, "data-key": label, onclick }, label);

/** @param {string} text @param {string} [tone] */
export const tag = (text, tone = "idle") => h("span", `tag ${tone}`, text);

/** @param {string} title @param {...Content} hint */
export const empty = (title, ...hint) =>
  h("div", { class: "empty", "data-key": "empty" }, h("strong", {}, title), h("p", {}, ...hint));

/** @param {"bad" | "warn"} tone @param {string} text @param {Content} [action] */
export const notice = (tone, text, action) =>
  h("div", { class: `notice ${tone}`, role: "alert", "data-key": "notice" }, icon("alert"), h("p", {}, text), action);

/** @param {string} [text] */
export const loading = (text = "Loading…") =>
  h("div", { class: "loading", role: "status", "data-key": "loading" }, icon("spin"), text);

/**
 * A feed's last answer, under its error if it has one.
 * @template Value
 * @param {Feed<Value>} feed
 * @param {(value: Value) => Content} view
 */
export function showFeed(feed, view) {
  const error =
    feed.error &&
    notice(
      "bad",
      feed.error,
      button("Try again", () => feed.reload()),
    );
  return feed.value === undefined ? [error || loading()] : [error, view(feed.value)].flat();
}

/** @param {ObjectRef} object */
export const objectName = (object) => [h("span", "kind", object.kind), " ", h("span", "name", object.name)];

/** @param {ObjectRef} object @param {string} [href] */
export const objectLink = (object, href = objectPath(object)) =>
  h("a", { class: "object", href, title: object.namespace }, objectName(object));

/**
 * A link if the address is http(s), else plain text. Addresses come from the cluster, and could be `javascript:`.
 * @param {string} url
 * @param {string} label
 */
export function outsideLink(url, label) {
  if (!/^https?:\/\//i.test(url)) return h("span", {}, label);
  return h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, label, icon("outside"));
}

/** Text that scrolls, by keyboard too. @param {string} label @param {...Content} content */
export const codeBlock = (label, ...content) =>
  h("pre", { class: "code", tabindex: "0", role: "group", "aria-label": label }, ...content);

/** @param {string} text */
export function command(text) {
  const attributes = {
    type: "button",
    class: "button quiet",
    "aria-label": `Copy ${text}`,
    title: "Copy",
    onclick: copy,
  };
  const words = text.split(/( +)/).map((part) => (part.trim() ? h("span", {}, part) : part));
  return h("div", "command", h("code", {}, words), h("button", attributes, icon("copy")));
}

/** @param {Event} event of the button that follows the text */
async function copy({ currentTarget }) {
  const code = currentTarget instanceof Element && currentTarget.previousElementSibling;
  if (!code) return;
  try {
    await navigator.clipboard.writeText(code.textContent ?? "");
    toast("Copied");
  } catch {
    // A page served over plain HTTP has no `navigator.clipboard`.
    getSelection()?.selectAllChildren(code);
    toast(document.execCommand("copy") ? "Copied" : "Selected, for you to copy");
  }
}

/** @param {string} label @param {string} hint @param {boolean} checked @param {(checked: boolean) => void} onChange */
export function checkbox(label, hint, checked, onChange) {
  const onchange = (/** @type {Event} */ event) => onChange(/** @type {HTMLInputElement} */ (event.target).checked);
  const input = h("input", { type: "checkbox", name: label, checked, onchange });
  return h("label", "check", input, h("span", {}, label, hint && h("small", {}, hint)));
}

/**
 * @param {string} label
 * @param {[value: string, text: string][]} options
 * @param {string} chosen
 * @param {(value: string) => void} onChange
 */
export function select(label, options, chosen, onChange) {
  const onchange = (/** @type {Event} */ event) => onChange(/** @type {HTMLSelectElement} */ (event.target).value);
  // Once picked, an option ignores its `selected` attribute. The key has `patch` replace it when the choice changes.
  const items = options.map(([value, text]) => {
    const option = h("option", { selected: value === chosen, "data-key": `${value === chosen} ${value}` }, text);
    option.value = value;
    return option;
  });
  return h("select", { "aria-label": label, "data-key": label, onchange }, items);
}
