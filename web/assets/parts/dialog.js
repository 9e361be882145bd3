// Modal dialogs. The browser keeps the focus inside, closes on Escape and gives the focus back.

/** @import { Child } from "./dom.js" */
import { html } from "./dom.js";
import { button, form } from "./widgets.js";

/**
 * @param {string} title
 * @param {string} look
 * @param {Child[]} content
 */
export function openDialog(title, look, ...content) {
  const close = button("Close", "close", () => dialog.close(), "bare");
  const attributes = { class: look, "aria-label": title, close: () => dialog.remove() };
  const header = html("header", {}, html("h2", {}, title), close);
  /** @type {HTMLDialogElement} */
  const dialog = html("dialog", attributes, header, ...content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Asks before doing `act`, and stays open to show why if that fails.
 * @param {{ title: string, verb: string, isDangerous?: boolean, content: Child }} question
 * @param {() => Promise<unknown>} act
 */
export function ask({ title, verb, isDangerous = false, content }, act) {
  const cancel = button("Cancel", null, () => dialog.close());
  const agree = html("button", { class: isDangerous ? "danger solid" : "primary" }, verb);
  const submit = () => act().then(() => dialog.close());
  /** @type {HTMLDialogElement} */
  const dialog = openDialog(title, "", form(submit, content, [cancel, agree]));
  (dialog.querySelector("textarea") ?? (isDangerous ? cancel : agree)).focus();
}
