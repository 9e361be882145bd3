// The end of the queue manager's log, with the latest line first.

/** @import { Scope } from "../main.js" */
/** @import { Tone } from "../parts/widgets.js" */
import { get } from "../parts/api.js";
import { html } from "../parts/dom.js";
import { time } from "../parts/format.js";
import { showListing } from "../parts/listing.js";
import { Table } from "../parts/table.js";
import { badge, empty, heading } from "../parts/widgets.js";

/** @typedef {{ time: string, level: string, process: string, text: string }} Line */

/** @type {Record<string, Tone | undefined>} */
const TONES = { WARN: "warning", ERROR: "bad" };

/** @param {Scope} scope */
export function showLog(scope) {
  if (!scope.session.is_administrator) {
    const refusal = empty("For administrators only", "They are the users in the group mqm.");
    scope.root.append(heading("Log"), html("div", { class: "card" }, refusal));
    return;
  }
  /** @type {Table<Line>} */
  const table = new Table(
    "log lines",
    [
      { title: "Time", value: (line) => line.time, cell: (line) => time(Date.parse(line.time)) },
      {
        title: "Level",
        value: (line) => line.level,
        cell: (line) => badge(TONES[line.level] ?? "plain", line.level),
      },
      { title: "Process", value: (line) => line.process, look: "minor" },
      { title: "Text", value: (line) => line.text, look: "prose" },
    ],
    "Nothing has been logged yet.",
  );
  table.sortBy(0);
  showListing(scope, "Log", table, () => get("log"));
}
