// Keeping a view fresh.

import { isForbidden } from "./api.js";

/** However much there is to fetch, the server spends at most a fifth of its time on one poll. */
const REST_PER_WORK = 4;
const PAUSE_MS_MAX = 10_000;

/**
 * Repeats `work` until `signal` aborts. It rests while the page is hidden, and once the user has
 * been found to lack the authority, since each such refusal is a line in the log.
 * @param {AbortSignal} signal
 * @param {number} pauseMs the least time between two rounds
 * @param {() => Promise<unknown>} work
 * @param {(error: unknown) => void} report is given null after a round that worked
 * @returns {() => void} starts the next round at once
 */
export function poll(signal, pauseMs, work, report) {
  let wake = () => {};
  let isWanted = true;
  /** @type {unknown} */
  let error = null;
  const hurry = () => {
    isWanted = true;
    wake();
  };
  document.addEventListener("visibilitychange", () => document.hidden || hurry(), { signal });
  (async () => {
    while (!signal.aborted) {
      const began = performance.now();
      if (isWanted || !(document.hidden || isForbidden(error))) {
        isWanted = false;
        error = await work().then(
          () => null,
          (thrown) => thrown,
        );
        if (!signal.aborted) report(error);
      }
      const rest = Math.min(PAUSE_MS_MAX, REST_PER_WORK * (performance.now() - began));
      await new Promise((resolve) => {
        wake = () => resolve(null);
        setTimeout(wake, isWanted ? 0 : Math.max(pauseMs, rest));
      });
    }
  })();
  return hurry;
}

/**
 * How fast a counter rose, per second. One that has started again from 0 has no rate.
 * @param {number | undefined} before
 * @param {number} now
 * @param {number} elapsedMs
 */
export function rate(before, now, elapsedMs) {
  if (before === undefined || now < before || elapsedMs <= 0) return null;
  return ((now - before) * 1000) / elapsedMs;
}

/**
 * Appends to a list that holds only the latest items.
 * @template Item
 * @param {Item[]} list
 * @param {Item} item
 * @param {number} most
 */
export function remember(list, item, most) {
  if (list.push(item) > most) list.shift();
  return list;
}
