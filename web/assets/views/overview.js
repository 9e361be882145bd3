// The front page: whether the queue manager is protected, its processes and its traffic.

/** @import { Scope } from "../main.js" */
/** @import { Overview, Pulse } from "../parts/pulse.js" */
/** @import { Tone } from "../parts/widgets.js" */
import { isForbidden, post } from "../parts/api.js";
import { Chart } from "../parts/chart.js";
import { ask } from "../parts/dialog.js";
import { html, patch } from "../parts/dom.js";
import * as format from "../parts/format.js";
import { button, card, facts, icon } from "../parts/widgets.js";
import { Diagram } from "./diagram.js";
import { replication } from "./replication.js";
import { takeovers } from "./takeovers.js";

const PHASES = {
  starting: ["Starting", "The processes are being started."],
  recovering: ["Recovering", "More failed than a takeover can mend. The journal is being read."],
  standby: ["Standby", "This replica does not lead. Applications connect to the one that does."],
  quiescing: ["Quiescing", "It will end once its applications have disconnected."],
  ending: ["Ending", "The processes are being stopped."],
};

/**
 * Null while nothing is known, and for a user who may not know.
 * @param {Pulse} pulse
 * @returns {{ tone: Tone, title: string, detail: string } | null}
 */
export function verdict({ latest, error }) {
  if (isForbidden(error)) return null;
  if (error instanceof Error) return { tone: "bad", title: "No contact", detail: error.message };
  if (!latest) return null;
  const { status } = latest;
  if (status.phase !== "running") {
    const [title, detail] = PHASES[status.phase] ?? [status.phase, ""];
    return { tone: "warning", title, detail };
  }
  if (status.protected) {
    const detail = "Any one process can be killed now, and applications will carry on.";
    return { tone: "good", title: "Protected", detail };
  }
  const detail = status.complete
    ? "The settings call for no backup controller."
    : "A process is being replaced, or a backup is being filled.";
  return { tone: "warning", title: "Not protected", detail };
}

/** @param {Scope} scope */
export function showOverview({ root, signal, session, pulse }) {
  const [summary, figures, group, timeline] = [0, 1, 2, 3].map(() => html("div"));
  const [diagram, chart] = [new Diagram(), new Chart(["puts/s", "gets/s"])];
  const switcher = button("Switch over", "swap", () => offerSwitch(switcher, pulse), "primary");
  const hero = html("section", { class: "card hero" }, summary, figures);
  if (session.is_administrator) hero.append(switcher);
  const epoch = html("span", { class: "aside" });
  const side = html(
    "div",
    { class: "side" },
    card("Traffic", chart.legend, chart.element),
    card("Takeovers", null, timeline),
  );
  const board = html("div", { class: "board" }, card("Processes", epoch, diagram.element), side);
  root.append(hero, group, board);
  if (pulse.error) pulse.hurry();

  pulse.follow(signal, () => {
    const { latest, error } = pulse;
    const { tone, title, detail } = verdict(pulse) ?? unknown(error);
    hero.className = `card hero ${tone}`;
    const words = html("div", {}, html("h1", {}, title), html("p", {}, detail));
    patch(summary, icon(tone === "good" ? "safe" : "unsafe"), words);
    switcher.ariaDisabled = String(!latest?.status.protected || error !== null);
    board.hidden = !latest;
    for (const part of [figures, group, board]) part.classList.toggle("stale", error !== null);
    if (!latest) return;
    const { status, history } = latest;
    patch(figures, totals(latest));
    patch(
      epoch,
      `Incarnation ${status.incarnations} · controller epoch ${status.controller_epoch}`,
    );
    patch(group, status.replication && replication(status.replication));
    patch(timeline, takeovers(history.takeovers, latest.unix_ms));
    diagram.show(latest, pulse);
    const marks = history.takeovers.map((takeover) => takeover.unix_ms);
    chart.show(pulse.traffic, marks);
  });
}

/** @param {unknown} error */
function unknown(error) {
  return error instanceof Error
    ? { tone: "plain", title: "Not authorized", detail: error.message }
    : { tone: "plain", title: "Loading…", detail: "" };
}

/** @param {Overview} overview */
function totals({ status, usage, history }) {
  const sum = (/** @type {number[]} */ list) => list.reduce((sum, item) => sum + item, 0);
  const memory = status.processes.map(({ pid }) => usage[pid]?.resident_bytes ?? 0);
  return facts("figures", [
    ["Processes", format.count(status.processes.length)],
    ["Memory", format.bytes(sum(memory))],
    ["Takeovers", format.count(sum(history.services.map((service) => service.takeovers)))],
    ["Last pause", format.microseconds(history.takeovers.at(-1)?.pause_us)],
  ]);
}

/**
 * @param {HTMLButtonElement} switcher
 * @param {Pulse} pulse
 */
function offerSwitch(switcher, pulse) {
  if (switcher.ariaDisabled === "true") return;
  const content = html(
    "p",
    {},
    "The backup controller becomes the primary, and applications carry on. ",
    "The queue manager is not protected until a new backup has been filled.",
  );
  const primary = pulse.latest?.status.processes.find(
    ({ executable, role }) => executable === "amqzxma0" && role === "primary",
  );
  ask({ title: "Switch the controller over?", verb: "Switch over", content }, async () => {
    await post("switch", { primary: primary?.pid });
    pulse.hurry();
  });
}
