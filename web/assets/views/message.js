// One message, in each of the ways that it can be read.

/** @import { Child } from "../parts/dom.js" */
import { get } from "../parts/api.js";
import { openDialog } from "../parts/dialog.js";
import { html, replace } from "../parts/dom.js";
import * as format from "../parts/format.js";
import { empty, facts, problem } from "../parts/widgets.js";

/**
 * @typedef {object} Detail
 * @property {[name: string, value: string | number | null][]} descriptor
 * @property {[name: string, value: string][]} properties
 * @property {{ title: string, fields: [name: string, value: string][] }[]} headers
 * @property {number} length of the data
 * @property {string} hex its start
 * @property {string | null} text its start, if it is text
 */

const LINE_BYTES = 16;
const INDENTS_MAX = 24;
const JSON_TOKEN = /"(?:[^"\\]|\\.)*"(?:\s*:)?|\{\s*\}|\[\s*\]|[{}[\],]|[^\s{}[\],"]+/g;

/**
 * @param {string} queue
 * @param {string} token
 */
export async function openMessage(queue, token) {
  const body = html("div", { class: "message" }, html("p", { class: "empty" }, "Loading…"));
  openDialog(`Message on ${queue}`, "large", body);
  try {
    replace(body, ...describe(await get("message", { queue, token })));
    body.querySelector("button")?.focus();
  } catch (error) {
    const { element, report } = problem();
    replace(body, element);
    report(error);
  }
}

/** @param {Detail} detail */
function describe({ descriptor, properties, headers, length, hex, text }) {
  const shownBytes = hex.length / 2;
  const isCut = shownBytes < length;
  const fields = descriptor.map(
    /** @returns {[string, Child]} */ ([name, value]) => [name, value ?? format.UNKNOWN],
  );
  const nothing = () => empty("No properties", "The message has only a descriptor and data.");
  /** @type {[string, (() => Child) | false][]} */
  const ways = [
    ["Text", text !== null && length > 0 && (() => html("pre", { class: "text" }, text))],
    ["JSON", text !== null && !isCut && isJson(text) && (() => html("pre", {}, indented(text)))],
    ["Hex", length > 0 && (() => html("pre", {}, dump(hex)))],
    ["Descriptor", () => facts("fields", fields)],
    ["Properties", properties.length ? () => facts("fields", properties) : nothing],
  ];
  const notices = headers.map(({ title, fields }) =>
    html("section", { "aria-label": title }, html("h3", {}, title), facts("fields", fields)),
  );
  const size = isCut
    ? `The first ${format.bytes(shownBytes)} of ${format.bytes(length)}`
    : format.counted(length, "byte");
  const usable = ways.flatMap(([name, draw]) => (draw ? [{ name, draw }] : []));
  return [notices, tabs(usable, size)];
}

/**
 * @param {{ name: string, draw: () => Child }[]} ways
 * @param {string} aside
 */
function tabs(ways, aside) {
  const panel = html("div", { role: "tabpanel", tabindex: 0 });
  const choose = (/** @type {number} */ chosen) => {
    buttons.forEach((button, index) => {
      button.ariaSelected = String(index === chosen);
      button.tabIndex = index === chosen ? 0 : -1;
    });
    panel.ariaLabel = ways[chosen].name;
    replace(panel, ways[chosen].draw());
  };
  /** @type {HTMLButtonElement[]} */
  const buttons = ways.map(({ name }, index) =>
    html(
      "button",
      { type: "button", role: "tab", focus: () => choose(index), click: () => choose(index) },
      name,
    ),
  );
  const list = html("div", { role: "tablist" }, buttons);
  list.addEventListener("keydown", ({ key }) => {
    const step = Number(key === "ArrowRight") - Number(key === "ArrowLeft");
    const index = buttons.findIndex((button) => button.tabIndex === 0);
    if (step) buttons.at((index + step) % buttons.length)?.focus();
  });
  choose(0);
  return [html("div", { class: "tabs" }, list, html("span", { class: "aside" }, aside)), panel];
}

/** @param {string} text */
function isJson(text) {
  try {
    return JSON.parse(text) instanceof Object;
  } catch {
    return false;
  }
}

/**
 * Only the blanks change. Parsing would round a long number, and drop a repeated name.
 * @param {string} text
 */
function indented(text) {
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(depth, INDENTS_MAX))}`;
  return [...text.matchAll(JSON_TOKEN)].map(([token]) => {
    depth += Number(token === "{" || token === "[") - Number(token === "}" || token === "]");
    if (["{", "[", ","].includes(token)) return token + newLine();
    if (["}", "]"].includes(token)) return newLine() + token;
    if (token.endsWith(":")) return html("span", { class: "json-name" }, `${token} `);
    return html("span", { class: token[0] === '"' ? "json-text" : "json-value" }, token);
  });
}

/** @param {string} hex */
function dump(hex) {
  const bytes = hex.match(/../g) ?? [];
  const lines = [];
  for (let offset = 0; offset < bytes.length; offset += LINE_BYTES) {
    const line = bytes.slice(offset, offset + LINE_BYTES);
    const text = String.fromCharCode(...line.map((digits) => Number.parseInt(digits, 16)));
    const place = offset.toString(16).toUpperCase().padStart(8, "0");
    lines.push(
      `${place}  ${line.join(" ").padEnd(LINE_BYTES * 3)} ${text.replace(/[^ -~]/g, ".")}`,
    );
  }
  return lines.join("\n");
}
