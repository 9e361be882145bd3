// A view that is one table, kept fresh.

/** @import { Child } from "./dom.js" */
/** @import { Table } from "./table.js" */
/** @import { Scope } from "../main.js" */
import { poll } from "./poll.js";
import { heading, problem } from "./widgets.js";

const PAUSE_MS = 2000;

/**
 * @template Row
 * @param {Scope} scope
 * @param {string} title
 * @param {Table<Row>} table
 * @param {() => Promise<Row[]>} load
 * @param {Child[]} tools
 */
export function showListing({ root, signal }, title, table, load, ...tools) {
  const { element: failure, report } = problem();
  root.append(heading(title, ...tools, table.search), failure, table.element);
  const refresh = async () => table.show(await load());
  poll(signal, PAUSE_MS, refresh, (error) => {
    report(error);
    if (error) table.giveUp();
  });
}
