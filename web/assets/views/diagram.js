// The processes as boxes, with a wire wherever one talks to another.

/** @import { Child } from "../parts/dom.js" */
/** @import { Overview, Process, Pulse } from "../parts/pulse.js" */
import { sparkline } from "../parts/chart.js";
import { html, patch, svg } from "../parts/dom.js";
import * as format from "../parts/format.js";
import { nameOf } from "../parts/names.js";
import { badge } from "../parts/widgets.js";

/** @typedef {(process: Process) => { loads: number[], cpu: string, memory: string }} Meter */

const AGENT = "amqzlga0";
const AGENTS_SHOWN = 4;
/** The places that hold services, each with its executable. All else is a helper. */
const PLACES = {
  supervisor: "amqcchsv",
  controller: "amqzxma0",
  journal: "amqaudit",
  cache: "amqcache",
  signals: "amqssmgr",
};
/** From, to, and whether messages pass that way. */
const WIRES = /** @type {const} */ ([
  ["applications", "agents", true],
  ["agents", "controller", true],
  ["controller", "journal", true],
  ["controller", "cache", true],
  ["controller", "signals", false],
  ["supervisor", "controller", false],
]);
const UNPAIRED_CACHE = "No backup: non-persistent messages die with it.";
const ROLES = { primary: "Primary", backup: "Backup", single: "Running" };

export class Diagram {
  #places = html("div", { class: "places" });
  #wires = svg("svg", { class: "wires", "aria-hidden": "true" });
  /** @type {Map<string, (number | undefined)[]>} each pair's process IDs, from left to right */
  #seats = new Map();
  element = html("div", { class: "diagram" }, this.#wires, this.#places);

  constructor() {
    new ResizeObserver(() => this.#connect()).observe(this.element);
  }

  /**
   * @param {Overview} overview
   * @param {Pulse} pulse
   */
  show({ status, usage, traffic }, pulse) {
    /** @type {Meter} */
    const meter = ({ pid }) => {
      const loads = pulse.cpu.get(pid) ?? [];
      const memory = format.bytes(usage[pid]?.resident_bytes);
      return { loads, cpu: format.percent(loads.at(-1)), memory };
    };
    const left = new Set(status.processes);
    const take = (/** @type {string} */ executable) =>
      [...left].filter(
        (it) => it.executable === executable && nameOf(it) !== "Reaper" && left.delete(it),
      );
    const services = Object.entries(PLACES).map(([name, executable]) => {
      const processes = take(executable);
      const instances = [...new Set(processes.map(nameOf))].sort();
      const boxes = instances.map((instance) =>
        this.#service(
          processes.filter((it) => nameOf(it) === instance),
          meter,
        ),
      );
      const title = nameOf({ executable, instance: "DEFAULT" });
      return place(name, boxes.length ? boxes : box(title, executable, 0, vacancy()));
    });
    const agents = place("agents", agentsBox(take(AGENT), meter));
    const helpers = [...left].map((process) =>
      tile(process, meter, nameOf(process), restartBadge(process.restarts)),
    );
    const callers = place("applications", applications(traffic));
    patch(this.#places, callers, agents, services, place("helpers", helpers));
    const isFlowing = !pulse.error && pulse.traffic.at(-1)?.values.some(Boolean);
    this.element.classList.toggle("flowing", Boolean(isFlowing));
    this.#connect();
  }

  /**
   * A process keeps its side when its role changes, so a takeover turns the arrow round.
   * @param {Process[]} processes of one instance
   * @param {Meter} meter
   */
  #service(processes, meter) {
    const [first] = processes;
    const name = nameOf(first);
    if (first.role === "single") {
      const risk =
        first.executable === PLACES.cache && html("p", { class: "aside" }, UNPAIRED_CACHE);
      return box(name, first.executable, first.restarts, tile(first, meter), risk);
    }
    const seated = this.#seats.get(name) ?? [undefined, undefined];
    const halves = seated.map((pid) => processes.find((it) => it.pid === pid));
    for (const process of processes.toSorted((it) => (it.role === "primary" ? -1 : 1))) {
      if (!halves.includes(process)) halves[halves.indexOf(undefined)] = process;
    }
    const pids = halves.map((half) => half?.pid);
    this.#seats.set(name, pids);
    const [one, other] = halves.map((half) => (half ? tile(half, meter) : vacancy()));
    const look = [
      "feed",
      halves[1]?.role === "primary" ? "reversed" : "",
      halves.every((half) => half?.ready) ? "filled" : "",
    ];
    const arrow = svg("path", { d: "M3 3l5 5-5 5M11 3l5 5-5 5" });
    const feed = svg("svg", { class: look.join(" "), viewBox: "0 0 19 16" }, arrow);
    const pair = html("div", { class: "pair" }, one, feed, other);
    return box(name, first.executable, first.restarts, pair);
  }

  #connect() {
    const origin = this.element.getBoundingClientRect();
    const bounds = (/** @type {string} */ name) => {
      const box = this.#places.querySelector(`.${name} .box`)?.getBoundingClientRect();
      return box && new DOMRect(box.x - origin.x, box.y - origin.y, box.width, box.height);
    };
    const wires = WIRES.flatMap(([from, to, carries]) => {
      const [start, end] = [bounds(from), bounds(to)];
      if (!start || !end) return [];
      const d = curve(start, end);
      return [svg("path", { d }), carries && svg("path", { class: "flow", d })];
    });
    patch(this.#wires, wires);
  }
}

/**
 * To the right if the boxes are side by side, and otherwise down.
 * @param {DOMRect} from
 * @param {DOMRect} to
 */
function curve(from, to) {
  if (to.left < from.right) return `M${to.x + to.width / 2} ${from.bottom}V${to.top}`;
  const within = (/** @type {DOMRect} */ box, /** @type {number} */ y) =>
    Math.min(box.bottom - 28, Math.max(box.top + 28, y));
  const end = within(to, from.y + from.height / 2);
  const [start, middle] = [within(from, end), (from.right + to.left) / 2];
  return `M${from.right} ${start}C${middle} ${start} ${middle} ${end} ${to.left} ${end}`;
}

/**
 * @param {string} name
 * @param {Child} content
 */
function place(name, content) {
  return html("div", { class: name }, content);
}

/**
 * @param {string} title
 * @param {string} executable
 * @param {number} restarts
 * @param {Child[]} content
 */
function box(title, executable, restarts, ...content) {
  const name = [html("h3", {}, title), html("code", {}, executable)];
  const header = html("header", {}, name, restartBadge(restarts));
  return html("div", { class: "box", role: "group", "aria-label": title }, header, ...content);
}

/** @param {number} restarts */
function restartBadge(restarts) {
  return restarts > 0 && badge("warning", format.counted(restarts, "restart"));
}

/**
 * @param {Process} process
 * @param {Meter} meter
 * @param {string} title
 * @param {Child} [foot] in place of the line of its CPU use
 */
function tile(process, meter, title = stateOf(process), foot = undefined) {
  const { executable, role, ready, pid } = process;
  const { loads, cpu, memory } = meter(process);
  return html(
    "div",
    { class: `tile ${ready ? role : "unready"}`, title: `${executable}, process ${pid}` },
    html("p", {}, html("strong", {}, title), html("span", { class: "pid" }, pid)),
    html("p", {}, html("span", {}, `${cpu} CPU`), html("span", {}, memory)),
    foot ?? sparkline(loads, 0.25),
  );
}

/** @param {Process} process */
function stateOf({ role, ready }) {
  if (ready) return ROLES[role];
  return role === "backup" ? "Filling" : "Starting";
}

function vacancy() {
  return html("div", { class: "tile vacant" }, "Not running");
}

/** @param {Overview["traffic"]} traffic */
function applications(traffic) {
  const total = html("strong", {}, format.count(traffic?.application_connections));
  return box("Applications", "", 0, html("p", { class: "headline" }, total, "connected"));
}

/**
 * @param {Process[]} agents
 * @param {Meter} meter
 */
function agentsBox(agents, meter) {
  const tiles = agents
    .slice(0, AGENTS_SHOWN)
    .map((agent) => tile(agent, meter, format.counted(agent.connections, "link")));
  const hidden = agents.length - tiles.length;
  const note = agents.length ? hidden > 0 && `and ${hidden} more` : "They start on demand.";
  const restarts = Math.max(0, ...agents.map((agent) => agent.restarts));
  return box("Agents", AGENT, restarts, tiles, note && html("p", { class: "aside" }, note));
}
