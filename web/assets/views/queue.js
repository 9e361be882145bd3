// One queue: its charts, its messages, its attributes and what can be done to it.

/** @import { Scope } from "../main.js" */
/** @import { Displayed, Session } from "../parts/api.js" */
/** @import { Sample } from "../parts/chart.js" */
/** @import { Row, Survey } from "./queues.js" */
import { display, get, isForbidden, post, put } from "../parts/api.js";
import { Chart, SAMPLES_MAX } from "../parts/chart.js";
import { ask } from "../parts/dialog.js";
import { html, patch } from "../parts/dom.js";
import * as format from "../parts/format.js";
import { poll, remember } from "../parts/poll.js";
import { button, card, facts, field, heading, problem, toast } from "../parts/widgets.js";
import { messageList } from "./messages.js";
import { age, follow } from "./queues.js";

const PAUSE_MS = 1000;

/**
 * @param {Scope} scope
 * @param {string} name
 */
export function showQueue({ root, signal, session }, name) {
  const { element: failure, report } = problem();
  const [depths, rates] = [new Chart(["messages"]), new Chart(["puts/s", "gets/s"])];
  const figures = html("div", { class: "card" });
  const charts = html(
    "div",
    { class: "columns" },
    card("Depth", depths.legend, depths.element),
    card("Rates", rates.legend, rates.element),
  );
  const live = html("div", { class: "view", hidden: true }, figures, charts);
  const messages = messageList(name);
  const attributes = html("details", { class: "card", hidden: true });
  /** @type {Displayed | undefined} */
  let definition;
  /** @type {Row | undefined} */
  let row;
  // A user may be allowed to browse a queue whose kind they may not see.
  const browse = () => ["QMODEL", "QREMOTE"].includes(row?.kind ?? "") || messages.reload();
  const changed = () => {
    hurry();
    browse();
  };
  const local = [
    button("Download", "download", () => download(name)),
    button("Clear", "clear", () => offerClear(name, changed), "danger"),
  ];
  const putter = button(
    "Put",
    "add",
    () => offerPut(session, name, definition, changed),
    "primary",
  );
  root.append(heading(name, putter, local), failure, live, messages.element, attributes);

  /** @type {Sample[][]} */
  const [depthSamples, rateSamples] = [[], []];
  const refresh = async () => {
    /** @type {Survey} */
    const { unix_ms: unixMs, queues } = await get("queues", { name });
    row = follow(row, queues[0], unixMs - (depthSamples.at(-1)?.unixMs ?? 0));
    live.hidden = row.depth === undefined;
    patch(figures, counts(row));
    depths.show(remember(depthSamples, { unixMs, values: [row.depth ?? null] }, SAMPLES_MAX));
    rates.show(remember(rateSamples, { unixMs, values: [row.putRate, row.getRate] }, SAMPLES_MAX));
    if (definition) return;
    [definition] = await display(session, "queue", name, ["all"]);
    patch(attributes, html("summary", {}, "Attributes"), attributeList(definition ?? {}));
    attributes.hidden = false;
    attributes.open = row.kind !== "QLOCAL";
    for (const tool of local) tool.hidden = row.kind !== "QLOCAL";
    putter.hidden = row.kind === "QMODEL";
  };
  const hurry = poll(signal, PAUSE_MS, refresh, (error) => {
    report(error);
    if (messages.element.hidden && (!error || isForbidden(error))) browse();
  });
}

/** @param {Row} row */
function counts(row) {
  return facts("figures", [
    ["Depth", format.count(row.depth)],
    ["Limit", format.count(row.max_depth)],
    ["Oldest", format.seconds(age(row))],
    ["Uncommitted", format.count(row.uncommitted)],
    ["Readers", format.count(row.inputs)],
    ["Writers", format.count(row.outputs)],
  ]);
}

/** @param {Displayed} definition */
function attributeList(definition) {
  const pairs = Object.entries(definition).map(
    /** @returns {[string, string]} */
    ([keyword, value]) => [keyword.toUpperCase(), `${value}`.trim() || format.UNKNOWN],
  );
  return facts("fields", pairs);
}

/**
 * @param {Session} session
 * @param {string} queue
 * @param {Displayed | undefined} definition
 * @param {() => void} changed
 */
function offerPut(session, queue, definition, changed) {
  const text = html("textarea", { rows: 8, spellcheck: "false" });
  const persistent = html("input", { type: "checkbox", checked: definition?.defpsist !== "NO" });
  const priority = html("input", { type: "number", min: 0, max: 9, placeholder: "The queue's" });
  const options = html(
    "div",
    { class: "options" },
    field("Priority", priority),
    html("label", { class: "choice" }, persistent, "Persistent"),
  );
  const content = [field("Text", text), options];
  ask({ title: `Put a message on ${queue}`, verb: "Put", content }, async () => {
    await put(session, queue, text.value, {
      "ibm-mq-md-persistence": persistent.checked ? "persistent" : "nonPersistent",
      "ibm-mq-md-priority": priority.value || "asDestination",
    });
    toast(`Put a message on ${queue}.`);
    changed();
  });
}

/**
 * @param {string} queue
 * @param {() => void} changed
 */
function offerClear(queue, changed) {
  const content = html("p", {}, "Every message on it will be deleted. This cannot be undone.");
  ask({ title: `Clear ${queue}?`, verb: "Clear", isDangerous: true, content }, async () => {
    await post("clear", { queue });
    toast(`Cleared ${queue}.`);
    changed();
  });
}

/** @param {string} queue */
async function download(queue) {
  toast(`Copying ${queue}…`, "accent");
  try {
    const response = await post("download", { queue });
    const name = /filename="(.*)"/.exec(response.headers.get("content-disposition") ?? "")?.[1];
    const href = URL.createObjectURL(await response.blob());
    html("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    toast(error instanceof Error ? error.message : "The download failed.", "bad");
  }
}
