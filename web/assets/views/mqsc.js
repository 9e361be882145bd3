// A box for MQSC commands, and their answers with the latest first.

/** @import { Scope } from "../main.js" */
/** @import { Answer } from "../parts/api.js" */
import { runScript } from "../parts/api.js";
import { html } from "../parts/dom.js";
import { badge, empty, field, form, heading, icon } from "../parts/widgets.js";

const RUNS_KEPT = 20;

/** @param {Scope} scope */
export function showMqsc({ root, session }) {
  const script = html("textarea", {
    rows: 5,
    required: true,
    spellcheck: "false",
    autocapitalize: "none",
    placeholder: "DISPLAY QLOCAL(*) WHERE(CURDEPTH GT 0)",
  });
  const runs = html("div", { class: "view", "aria-live": "polite" });
  const nothing = empty("No commands yet", `They run with the authority of ${session.user}.`);
  const run = async () => {
    const answers = await runScript(script.value);
    if (!answers.length) throw new Error("There is no command in that.");
    nothing.remove();
    runs.prepend(html("div", { class: "card answers" }, answers.map(answer)));
    runs.children[RUNS_KEPT]?.remove();
  };
  const runner = html("button", { class: "primary" }, icon("run"), "Run");
  const hint = html("span", { class: "aside" }, "Ctrl+Enter runs them");
  const box = form(run, field("Commands, as for runmqsc", script), [hint, runner]);
  script.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
    if (key === "Enter" && (ctrlKey || metaKey)) box.requestSubmit();
  });
  root.append(heading("MQSC"), html("div", { class: "card" }, box), nothing, runs);
}

/** @param {Answer} answer */
function answer({ command, is_done, text }) {
  const outcome = is_done ? badge("good", "Done") : badge("bad", "Failed");
  const header = html("header", {}, outcome, html("code", {}, command));
  return html("article", {}, header, html("pre", {}, text));
}
