// Every queue that the user may see.

/** @import { Scope } from "../main.js" */
import { get } from "../parts/api.js";
import { sparkline } from "../parts/chart.js";
import { html } from "../parts/dom.js";
import * as format from "../parts/format.js";
import { showListing } from "../parts/listing.js";
import { rate, remember } from "../parts/poll.js";
import { Table } from "../parts/table.js";
import { badge } from "../parts/widgets.js";

/**
 * @typedef {object} Counts of a local queue
 * @property {number} depth
 * @property {number} max_depth
 * @property {number} uncommitted
 * @property {number} oldest_age_seconds
 * @property {number} inputs
 * @property {number} outputs
 * @property {number} puts
 * @property {number} gets
 *
 * @typedef {{ name: string, kind: string } & Partial<Counts>} Queue
 * @typedef {{ unix_ms: number, queues: Queue[] }} Survey
 * @typedef {Queue & { putRate: number | null, getRate: number | null, depths: number[] }} Row
 */

const DEPTH_SAMPLES = 20;
const NEARLY_FULL = 0.8;
/** @type {Record<string, string | undefined>} */
const KINDS = { QLOCAL: "Local", QALIAS: "Alias", QREMOTE: "Remote", QMODEL: "Model" };

/** @param {Scope} scope */
export function showQueues(scope) {
  /** @type {Table<Row>} */
  const table = new Table(
    "queues",
    [
      { title: "Name", value: (row) => row.name, cell: link },
      { title: "Type", value: (row) => KINDS[row.kind] ?? row.kind, look: "minor" },
      { title: "Depth", value: (row) => row.depth, cell: depth, look: "number" },
      rateColumn("Puts/s", "putRate"),
      rateColumn("Gets/s", "getRate"),
      {
        title: "Oldest",
        value: age,
        cell: (row) => format.seconds(age(row)),
        look: "number minor",
      },
      { title: "Readers", value: (row) => row.inputs, look: "number minor" },
      { title: "Writers", value: (row) => row.outputs, look: "number minor" },
    ],
    "Define one under MQSC, or ask for DSP authority on those that there are.",
  );
  /** @type {Map<string, Row>} */
  let known = new Map();
  let knownMs = 0;
  const shown = () =>
    [...known.values()].filter(({ name }) => system.checked || !name.startsWith("SYSTEM."));
  /** @type {HTMLInputElement} */
  const system = html("input", { type: "checkbox", change: () => table.show(shown()) });
  const load = async () => {
    /** @type {Survey} */
    const { unix_ms, queues } = await get("queues");
    const rows = queues.map((queue) => follow(known.get(queue.name), queue, unix_ms - knownMs));
    [known, knownMs] = [new Map(rows.map((row) => [row.name, row])), unix_ms];
    return shown();
  };
  const choice = html("label", { class: "choice" }, system, "System queues");
  showListing(scope, "Queues", table, load, choice);
}

/**
 * @param {Row | undefined} before
 * @param {Queue} queue
 * @param {number} elapsedMs
 * @returns {Row}
 */
export function follow(before, queue, elapsedMs) {
  return {
    ...queue,
    putRate: rate(before?.puts, queue.puts ?? 0, elapsedMs),
    getRate: rate(before?.gets, queue.gets ?? 0, elapsedMs),
    depths: remember(before?.depths ?? [], queue.depth ?? 0, DEPTH_SAMPLES),
  };
}

/**
 * Of the oldest message, in whole seconds.
 * @param {Queue} queue
 */
export function age({ depth, oldest_age_seconds = 0 }) {
  return depth ? Math.round(oldest_age_seconds) : null;
}

/**
 * @param {string} title
 * @param {"putRate" | "getRate"} name
 */
function rateColumn(title, name) {
  const value = (/** @type {Row} */ row) => row[name];
  const cell = (/** @type {Row} */ row) => format.perSecond(row[name]);
  return { title, value, cell, look: "number minor" };
}

/** @param {Row} row */
function link({ name, depth = 0, max_depth: most = 0 }) {
  const warning = depth >= most ? badge("bad", "Full") : badge("warning", "Nearly full");
  const href = `#/queues/${encodeURIComponent(name)}`;
  return [html("a", { href }, name), depth > 0 && depth >= most * NEARLY_FULL && warning];
}

/** @param {Row} row */
function depth({ depth, depths }) {
  const trend = depths.some(Boolean) && sparkline(depths, 1);
  return html("div", { class: "trend" }, trend, html("span", {}, format.count(depth)));
}
