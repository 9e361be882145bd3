// The state of the processes, fetched each second, and what follows from its changes.

/** @import { Sample } from "./chart.js" */
import { get } from "./api.js";
import { SAMPLES_MAX } from "./chart.js";
import { poll, rate, remember } from "./poll.js";

/**
 * @typedef {object} Process
 * @property {string} executable
 * @property {string} instance
 * @property {"primary" | "backup" | "single"} role
 * @property {number} pid
 * @property {number} restarts
 * @property {number} connections
 * @property {boolean} ready
 *
 * @typedef {object} Member
 * @property {string} name
 * @property {string} address
 * @property {"leader" | "follower" | "learner" | "unknown"} role
 * @property {boolean | null} connected
 * @property {number | null} lag_entries
 *
 * @typedef {object} Replication
 * @property {string} name
 * @property {string} role
 * @property {number} term
 * @property {boolean} quorum
 * @property {string | null} leader
 * @property {Member[]} members
 *
 * @typedef {object} Status
 * @property {boolean} protected
 * @property {boolean} complete
 * @property {"starting" | "running" | "recovering" | "standby" | "quiescing" | "ending"} phase
 * @property {number} incarnations
 * @property {number} controller_epoch
 * @property {Process[]} processes
 * @property {Replication | null} [replication]
 *
 * @typedef {object} Takeover
 * @property {number} unix_ms
 * @property {string} executable
 * @property {string} instance
 * @property {number} pid
 * @property {number} pause_us
 * @property {boolean} is_switchover
 *
 * @typedef {object} Traffic
 * @property {number} unix_ms
 * @property {number} puts
 * @property {number} gets
 * @property {number} connections
 * @property {number} application_connections
 *
 * @typedef {object} Overview
 * @property {number} unix_ms
 * @property {Status} status
 * @property {Record<number, { cpu_seconds: number, resident_bytes: number } | undefined>} usage
 * @property {{ takeovers: Takeover[], services: { takeovers: number }[] }} history
 * @property {Traffic | null} traffic
 */

const CPU_SAMPLES = 30;
const PAUSE_MS = 1000;
/** A silent server must not leave "Protected" on the screen. */
const PATIENCE_MS = 8000;
/** CPU time counts in hundredths of a second, so a shorter interval gives only noise. */
const INTERVAL_MS_LEAST = 700;

/** It outlives the views, so the traffic chart goes on while another is shown. */
export class Pulse extends EventTarget {
  /** @type {Overview | null} */
  latest = null;
  /** @type {unknown} why `latest` is stale, or null */
  error = null;
  /** @type {Sample[]} puts and gets a second */
  traffic = [];
  /** @type {Map<number, number[]>} by process ID, as fractions of a core */
  cpu = new Map();
  /** @type {Overview | null} */
  #sampled = null;

  /** @param {AbortSignal} signal */
  constructor(signal) {
    super();
    const fetchOne = async () =>
      this.#note(await get("overview", {}, AbortSignal.timeout(PATIENCE_MS)));
    this.hurry = poll(signal, PAUSE_MS, fetchOne, (error) => {
      this.error = error;
      this.dispatchEvent(new Event("change"));
    });
  }

  /**
   * Calls `draw` now and after each change.
   * @param {AbortSignal} signal
   * @param {() => void} draw
   */
  follow(signal, draw) {
    this.addEventListener("change", draw, { signal });
    draw();
  }

  /** @param {Overview} now */
  #note(now) {
    const before = this.#sampled;
    this.latest = now;
    if (before && Math.abs(now.unix_ms - before.unix_ms) < INTERVAL_MS_LEAST) return;
    this.#sampled = now;
    const earlier = this.cpu;
    this.cpu = new Map();
    for (const { pid } of now.status.processes) {
      const [loads, used] = [earlier.get(pid) ?? [], now.usage[pid]?.cpu_seconds ?? 0];
      const load =
        before && rate(before.usage[pid]?.cpu_seconds, used, now.unix_ms - before.unix_ms);
      this.cpu.set(pid, load === null ? loads : remember(loads, load, CPU_SAMPLES));
    }
    const [old, fresh] = [before?.traffic, now.traffic];
    const values = /** @type {const} */ (["puts", "gets"]).map((name) =>
      old && fresh ? rate(old[name], fresh[name], fresh.unix_ms - old.unix_ms) : null,
    );
    remember(this.traffic, { unixMs: now.unix_ms, values }, SAMPLES_MAX);
  }
}
