// When backups took over, and how long each took.

/** @import { Takeover } from "../parts/pulse.js" */
import { html, svg } from "../parts/dom.js";
import * as format from "../parts/format.js";
import { nameOf } from "../parts/names.js";
import { empty } from "../parts/widgets.js";

const SPAN_MS_LEAST = 30_000;
const [HEIGHT, FLOOR, TALLEST] = [66, 46, 34];

/**
 * @param {Takeover[]} list oldest first
 * @param {number} nowMs
 */
export function takeovers(list, nowMs) {
  if (!list.length) return empty("None in this run", "Each will appear here with its pause.");
  const items = list
    .toReversed()
    .map((takeover) =>
      html(
        "li",
        {},
        html("time", {}, format.time(takeover.unix_ms)),
        html(
          "span",
          {},
          nameOf(takeover),
          html("small", {}, takeover.is_switchover ? "switched" : "failed"),
        ),
        html("strong", {}, format.microseconds(takeover.pause_us)),
      ),
    );
  return [timeline(list, nowMs), html("ol", { class: "takeovers" }, items)];
}

/**
 * A pin for each takeover, as tall as its pause.
 * @param {Takeover[]} list
 * @param {number} nowMs
 */
function timeline(list, nowMs) {
  const span = Math.max(SPAN_MS_LEAST, (nowMs - list[0].unix_ms) * 1.1);
  const longest = Math.max(1, ...list.map((takeover) => takeover.pause_us));
  const pins = list.map((takeover) => {
    const x = `${99 - (98 * (nowMs - takeover.unix_ms)) / span}%`;
    const y = FLOOR - 6 - (TALLEST * takeover.pause_us) / longest;
    return svg(
      "g",
      { class: "pin" },
      svg("title", {}, `${nameOf(takeover)}: ${format.microseconds(takeover.pause_us)}`),
      svg("line", { x1: x, x2: x, y1: FLOOR, y2: y }),
      svg("circle", { cx: x, cy: y, r: 4 }),
    );
  });
  return svg(
    "svg",
    { class: "chart", height: HEIGHT, "aria-hidden": "true" },
    svg("line", { class: "rule", x1: 0, x2: "100%", y1: FLOOR, y2: FLOOR }),
    svg("text", { y: HEIGHT - 4 }, format.time(nowMs - span)),
    svg("text", { x: "100%", y: HEIGHT - 4, "text-anchor": "end" }, "now"),
    pins,
  );
}
