// A modal question with one confirming button.

/** @import { Content } from "./dom.js" */
import { messageOf } from "./api.js";
import { h, patch } from "./dom.js";
import { icon } from "./icons.js";
import { button, notice } from "./widgets.js";

/**
 * @typedef {object} Question
 * @property {Content} body
 * @property {string} label of the confirming button
 * @property {boolean} danger
 * @property {(() => Promise<void>) | null} confirm null while there is nothing to confirm yet
 */

/**
 * @param {string} title
 * @param {() => Question} ask called for each drawing
 * @param {() => void} [onRefusal]
 * @returns {() => void} draws it again
 */
export function openDialog(title, ask, onRefusal) {
  const dialog = h("dialog", { class: "question", "aria-labelledby": "question" });
  let [sending, refusal] = [false, ""];

  function draw() {
    const { body, label, danger, confirm } = ask();
    const look = `button ${danger ? "danger" : "primary"}`;
    const attributes = { id: "confirm", type: "button", class: look, disabled: sending || !confirm };
    const yes = h("button", { ...attributes, onclick: () => confirm && send(confirm) }, label);
    patch(
      dialog,
      h("header", {}, h("h2", { id: "question" }, title), closeButton()),
      h("div", "stack question-body", refusal && notice("bad", refusal), body),
      h(
        "footer",
        {},
        button("Cancel", () => dialog.close()),
        yes,
      ),
    );
  }

  /** @param {() => Promise<void>} confirm */
  async function send(confirm) {
    [sending, refusal] = [true, ""];
    draw();
    try {
      await confirm();
      dialog.close();
    } catch (error) {
      [sending, refusal] = [false, messageOf(error)];
      onRefusal?.();
      draw();
    }
  }

  dialog.addEventListener("close", () => dialog.remove());
  draw();
  document.body.append(dialog);
  dialog.showModal();
  return draw;
}

/** A question must not outlive the page of the app that it is about. */
export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

/** Closes the dialog that it is in. */
export function closeButton() {
  const onclick = (/** @type {Event} */ { target }) => target instanceof Element && target.closest("dialog")?.close();
  return h("button", { type: "button", class: "button quiet", "aria-label": "Close", onclick }, icon("close"));
}
