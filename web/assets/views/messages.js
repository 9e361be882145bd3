// A queue's messages, a page at a time. Browsing leaves them on the queue.

import { get } from "../parts/api.js";
import { html, patch, replace } from "../parts/dom.js";
import * as format from "../parts/format.js";
import { badge, button, card, empty, problem, toast } from "../parts/widgets.js";
import { openMessage } from "./message.js";

/**
 * @typedef {object} Summary
 * @property {string} token
 * @property {string | null} put_time
 * @property {string} application
 * @property {number} priority
 * @property {boolean} is_persistent
 * @property {number} length
 * @property {string | null} text its start, if it is text
 * @property {string | null} dead_reason
 *
 * @typedef {{ messages: Summary[], next: string | null, has_moved_on: boolean, lost: number }} Page
 */

const COLUMNS = [
  ["Data", "wide"],
  ["Put at", "minor"],
  ["Put by", "minor"],
  ["Persistent", "minor"],
  ["Priority", "number minor"],
  ["Length", "number"],
];

/**
 * It is hidden until it is first loaded.
 * @param {string} queue
 */
export function messageList(queue) {
  const { element: failure, report } = problem();
  const content = html("div", { class: "scroller" }, html("p", { class: "empty" }, "Loading…"));
  /** @type {string[]} the token of each page's first message, but for the first page's */
  let trail = [];
  /** @type {string | null} */
  let next = null;
  let turns = 0;
  const position = html("span");
  const back = button("Previous", null, () => trail.length && load(trail.slice(0, -1)));
  const forward = button("Next", null, () => next && load([...trail, next]));
  const pager = html("footer", { class: "pager", hidden: true }, position, back, forward);

  /** @param {string[]} wanted */
  async function load(wanted) {
    const [turn, from] = [++turns, wanted.at(-1)];
    try {
      /** @type {Page} */
      const page = await get("messages", from ? { queue, token: from } : { queue });
      if (turn !== turns) return;
      [trail, next] = [page.has_moved_on ? [] : wanted, page.next];
      if (page.has_moved_on) toast("Those messages have gone. These are now the first.", "accent");
      if (page.lost) toast(`${format.counted(page.lost, "message")} had been lost (2208).`, "bad");
      const nothing = empty("No messages", "Those that are not yet committed are not shown.");
      replace(content, page.messages.length ? table(queue, page.messages) : nothing);
      report(null);
    } catch (error) {
      if (turn !== turns) return;
      replace(content);
      report(error);
    }
    patch(position, `Page ${trail.length + 1}`);
    pager.hidden = !trail.length && !next;
    [back.ariaDisabled, forward.ariaDisabled] = [String(!trail.length), String(!next)];
  }

  const reload = () => {
    element.hidden = false;
    return load([]);
  };
  /** @type {HTMLElement} */
  const element = card("Messages", button("Refresh", "refresh", reload), failure, content, pager);
  element.classList.add("listing");
  element.hidden = true;
  return { element, reload };
}

/**
 * @param {string} queue
 * @param {Summary[]} messages
 */
function table(queue, messages) {
  const titles = COLUMNS.map(([title, look]) => html("th", { scope: "col", class: look }, title));
  const rows = messages.map((message) => {
    const { text, length, dead_reason: reason } = message;
    const label =
      length === 0 ? "No data" : text === null ? "Binary data" : text.trim() || "Blanks";
    const opener = button(label, null, () => openMessage(queue, message.token));
    opener.className = text?.trim() ? "preview" : "preview aside";
    const cells = [
      html("div", {}, reason && badge("bad", reason), opener),
      format.time(Date.parse(message.put_time ?? "")),
      message.application || format.UNKNOWN,
      message.is_persistent ? "Yes" : "No",
      message.priority,
      format.bytes(length),
    ];
    const shown = cells.map((cell, index) => html("td", { class: COLUMNS[index][1] }, cell));
    return html("tr", {}, shown);
  });
  const head = html("thead", {}, html("tr", {}, titles));
  return html("table", { "aria-label": "messages" }, head, html("tbody", {}, rows));
}
