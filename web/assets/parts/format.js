// Numbers and times as people read them.

export const UNKNOWN = "–";

const WHOLE = new Intl.NumberFormat("en");
const ROUNDED = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const DATE = new Intl.DateTimeFormat("sv", { dateStyle: "short" });

/** @typedef {number | null | undefined} Figure */

/** @param {Figure} value */
export function count(value) {
  return typeof value === "number" ? WHOLE.format(value) : UNKNOWN;
}

/** @param {Figure} value */
export function perSecond(value) {
  if (typeof value !== "number") return UNKNOWN;
  return count(value < 10 ? Math.round(value * 10) / 10 : Math.round(value));
}

/** @param {number} value */
export function compact(value) {
  return COMPACT.format(value);
}

/** @param {Figure} fraction */
export function percent(fraction) {
  return typeof fraction === "number" ? `${Math.round(fraction * 100)}%` : UNKNOWN;
}

/**
 * @param {[size: number, name: string][]} units from the smallest up
 * @returns {(value: Figure) => string}
 */
function scaled(units) {
  return (value) => {
    if (typeof value !== "number") return UNKNOWN;
    const [size, name] = units.findLast(([size]) => value >= size) ?? units[0];
    return `${ROUNDED.format(value / size)} ${name}`;
  };
}

export const bytes = scaled([
  [1, "B"],
  [2 ** 10, "KiB"],
  [2 ** 20, "MiB"],
  [2 ** 30, "GiB"],
]);

export const microseconds = scaled([
  [1, "µs"],
  [1e3, "ms"],
  [1e6, "s"],
]);

/**
 * In its two largest units.
 * @param {Figure} value whole seconds
 */
export function seconds(value) {
  if (typeof value !== "number") return UNKNOWN;
  const amounts = [value / 86_400, (value / 3600) % 24, (value / 60) % 60, value % 60];
  const parts = ["d", "h", "min", "s"].map(
    (unit, index) => `${Math.floor(amounts[index])} ${unit}`,
  );
  const first = amounts.findIndex((amount) => amount >= 1);
  return parts.slice(first).slice(0, 2).join(" ");
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function counted(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/**
 * In the browser's time zone, with the date unless it is today's.
 * @param {number} unixMs
 */
export function time(unixMs) {
  if (Number.isNaN(unixMs)) return UNKNOWN;
  const date = DATE.format(unixMs);
  return date === DATE.format() ? CLOCK.format(unixMs) : `${date} ${CLOCK.format(unixMs)}`;
}
