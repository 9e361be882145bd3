// Lines over the last few minutes.

import { html, patch, svg } from "./dom.js";
import * as format from "./format.js";

/** @typedef {{ unixMs: number, values: (number | null)[] }} Sample a value for each series */
/** @typedef {[x: number, y: number]} Point */

export const SAMPLES_MAX = 300;
const SPAN_MS = { least: 30_000, most: 300_000 };
/** A longer wait between samples means that nobody was looking, so no line crosses it. */
const GAP_MS = 20_000;
const [HEIGHT, LEFT, TOP, RIGHT, BOTTOM] = [200, 40, 12, 6, 22];

export class Chart {
  /** @type {Sample[]} */
  #samples = [];
  /** @type {number[]} */
  #marks = [];
  /** @type {number | null} */
  #pointerX = null;
  #plot = svg("svg", { class: "chart", height: HEIGHT, role: "img" });
  #names;
  legend = html("div", { class: "legend" });
  element = html("div", {}, this.#plot);

  /** @param {string[]} names of the series */
  constructor(names) {
    this.#names = names;
    this.#plot.ariaLabel = `${names.join(" and ")} over the last minutes`;
    new ResizeObserver(() => this.#draw()).observe(this.element);
    for (const name of /** @type {const} */ (["pointermove", "pointerleave"])) {
      this.element.addEventListener(name, ({ clientX }) => {
        const { left } = this.element.getBoundingClientRect();
        this.#pointerX = name === "pointermove" ? clientX - left : null;
        this.#draw();
      });
    }
  }

  /**
   * @param {Sample[]} samples
   * @param {number[]} marks the times of takeovers
   */
  show(samples, marks = []) {
    [this.#samples, this.#marks] = [samples, marks];
    this.#draw();
  }

  #draw() {
    const [right, floor] = [this.element.clientWidth - RIGHT, HEIGHT - BOTTOM];
    const end = this.#samples.at(-1)?.unixMs;
    if (end === undefined || right <= LEFT) return;
    const samples = this.#samples.filter(({ unixMs }) => end - unixMs <= SPAN_MS.most);
    const span = Math.max(SPAN_MS.least, end - samples[0].unixMs);
    const top = ceiling(Math.max(...samples.flatMap(({ values }) => values.map(Number))));
    const x = (/** @type {number} */ unixMs) => right - ((end - unixMs) / span) * (right - LEFT);
    const y = (/** @type {number} */ value) => floor - (value / top) * (floor - TOP);

    const levels = [0, top / 2, top].flatMap((value) => [
      svg("path", { class: "rule", d: `M${LEFT} ${y(value)}H${right}` }),
      svg("text", { x: LEFT - 8, y: y(value) + 4, "text-anchor": "end" }, format.compact(value)),
    ]);
    const times = ["end", "middle", "start"].map((anchor, halves) => {
      const unixMs = end - (halves * span) / 2;
      const place = { x: x(unixMs), y: HEIGHT - 4, "text-anchor": anchor };
      return svg("text", place, format.time(unixMs));
    });
    const marks = this.#marks
      .filter((unixMs) => end - unixMs <= span)
      .map((unixMs) => {
        const d = `M${Math.min(right, x(unixMs))} ${floor}V${TOP - 2}l-3.5-6h7l-3.5 6`;
        return svg("path", { class: "mark", d }, svg("title", {}, "Takeover"));
      });
    const pointer = this.#pointerX;
    const pointed = samples.find(({ unixMs }) => pointer !== null && x(unixMs) >= pointer);
    const read = pointed ?? samples[samples.length - 1];
    const series = this.#names.map((_, index) => {
      const lines = runs(samples, index).map((run) =>
        run.map(/** @returns {Point} */ ([unixMs, value]) => [x(unixMs), y(value)]),
      );
      const value = read.values[index];
      const dot = value !== null && svg("circle", { cx: x(read.unixMs), cy: y(value), r: 3 });
      return svg("g", { class: `series-${index}` }, trace(lines, floor), dot);
    });
    const cursor =
      pointed && svg("path", { class: "rule", d: `M${x(pointed.unixMs)} ${TOP}V${floor}` });
    patch(this.#plot, levels, times, series, marks, cursor);

    const keys = this.#names.map((name, index) => {
      const value = html("strong", {}, format.perSecond(read.values[index]));
      return html("span", { class: `key series-${index}` }, value, name);
    });
    patch(this.legend, keys);
  }
}

/**
 * A small line with no axes.
 * @param {number[]} values
 * @param {number} least the lowest top of its scale
 */
export function sparkline(values, least) {
  const top = Math.max(least, ...values);
  const points = values.map(
    /** @returns {Point} */
    (value, index) => [index, 19 - (17 * value) / top],
  );
  const box = {
    viewBox: `0 0 ${Math.max(1, values.length - 1)} 20`,
    preserveAspectRatio: "none",
    "aria-hidden": "true",
  };
  return svg("svg", { class: "sparkline", ...box }, trace(points.length > 1 ? [points] : [], 20));
}

/**
 * @param {Point[][]} lines
 * @param {number} floor
 */
function trace(lines, floor) {
  const path = (/** @type {Point[]} */ line) =>
    `M${line.map(([x, y]) => `${x.toFixed(1)} ${y.toFixed(1)}`).join("L")}`;
  const area = lines.map((line) => `${path(line)}V${floor}H${line[0][0].toFixed(1)}z`);
  return [
    svg("path", { class: "area", d: area.join("") }),
    svg("path", { class: "line", d: lines.map(path).join("") }),
  ];
}

/**
 * The unbroken stretches of one series, as times and values.
 * @param {Sample[]} samples
 * @param {number} index
 */
function runs(samples, index) {
  /** @type {Point[][]} */
  const found = [];
  let last = -Infinity;
  for (const { unixMs, values } of samples) {
    const value = values[index];
    if (value !== null && unixMs - last > GAP_MS) found.push([]);
    if (value !== null) found[found.length - 1].push([unixMs, value]);
    last = value === null ? -Infinity : unixMs;
  }
  return found;
}

/**
 * A round number a little above `value`, whose half is whole.
 * @param {number} value
 */
function ceiling(value) {
  const wanted = Math.max(2, value * 1.05);
  const power = 10 ** Math.floor(Math.log10(wanted));
  const steps = power === 1 ? [2, 4, 6, 8] : [1, 1.6, 2, 3, 4, 5, 6, 8];
  return power * (steps.find((step) => step * power >= wanted) ?? 10);
}
