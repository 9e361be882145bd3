// The small pieces that several views are made of.

/** @import { Child } from "./dom.js" */
import { html, patch, svg } from "./dom.js";

/** @typedef {"good" | "warning" | "bad" | "accent" | "plain"} Tone */

const SHIELD = "M12 3l7.5 2.8v5.7c0 4.6-3.1 8-7.5 9.5-4.4-1.5-7.5-4.9-7.5-9.5V5.8z";
const ICONS = {
  safe: `${SHIELD}M8.7 12l2.4 2.4 4.3-4.6`,
  unsafe: `${SHIELD}M12 8v4.5M12 15.7v.1`,
  swap: "M4 8h15l-3.5-3.5M20 16H5l3.5 3.5",
  theme: "M12 4a8 8 0 100 16 8 8 0 000-16v16M12 8h3M12 12h5M12 16h3",
  leave: "M10 4H6a2 2 0 00-2 2v12a2 2 0 002 2h4M15 8l4 4-4 4M19 12H9",
  add: "M12 5v14M5 12h14",
  download: "M12 4v11M7.5 10.5L12 15l4.5-4.5M5 20h14",
  clear: "M4 7h16M9 7V4h6v3M6.5 7l1 13h9l1-13",
  refresh: "M19.5 13a7.6 7.6 0 11-2-6.3L20 9M20 4v5h-5",
  close: "M6 6l12 12M18 6L6 18",
  run: "M7 5l12 7-12 7z",
  empty: "M3 13l3-8h12l3 8v6H3zM3 13h5.5l1 2.5h5l1-2.5H21",
};

/** @param {keyof typeof ICONS} name */
export function icon(name) {
  const attributes = { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" };
  return svg("svg", attributes, svg("path", { d: ICONS[name] }));
}

/**
 * @param {string} label
 * @param {keyof typeof ICONS | null} picture
 * @param {() => unknown} act
 * @param {"" | "primary" | "danger" | "bare"} look a bare one shows only its picture
 */
export function button(label, picture, act, look = "") {
  const name = look === "bare" ? { "aria-label": label, title: label } : {};
  const attributes = { type: "button", class: look, click: act, ...name };
  return html("button", attributes, picture && icon(picture), look !== "bare" && label);
}

/**
 * @param {Tone} tone
 * @param {string} text
 */
export function badge(tone, text) {
  return html("span", { class: `badge ${tone}` }, text);
}

/**
 * @param {string} title
 * @param {Child[]} tools
 */
export function heading(title, ...tools) {
  const toolbar = html("div", { class: "tools" }, ...tools);
  return html("div", { class: "heading" }, html("h1", {}, title), toolbar);
}

/**
 * @param {string} title
 * @param {Child} aside
 * @param {Child[]} content
 */
export function card(title, aside, ...content) {
  const header = html("header", {}, html("h2", {}, title), aside);
  return html("section", { class: "card", "aria-label": title }, header, ...content);
}

/**
 * @param {string} title
 * @param {string} advice
 */
export function empty(title, advice) {
  const text = [html("strong", {}, title), html("span", {}, advice)];
  return html("div", { class: "empty" }, icon("empty"), text);
}

/**
 * @param {string} look
 * @param {[string, Child][]} pairs
 */
export function facts(look, pairs) {
  const items = pairs.map(([name, value]) =>
    html("div", {}, html("dt", {}, name), html("dd", {}, value)),
  );
  return html("dl", { class: look }, items);
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export function field(label, control) {
  return html("label", { class: "field" }, html("span", {}, label), control);
}

/** A place for an error, which takes no room until there is one. */
export function problem() {
  const element = html("p", { class: "problem", role: "alert" });
  /** @param {unknown} error or null for none */
  const report = (error) => patch(element, error instanceof Error && error.message);
  return { element, report };
}

/**
 * Says for a few seconds how an action ended.
 * @param {string} text
 * @param {Tone} tone
 */
export function toast(text, tone = "good") {
  const element = html("p", { class: tone }, text);
  document.querySelector(".toasts")?.append(element);
  setTimeout(() => element.remove(), 8000);
}

/**
 * A form that runs `act` once at a time, and shows why it failed.
 * @param {() => Promise<unknown>} act
 * @param {Child} content
 * @param {Child} buttons
 */
export function form(act, content, buttons) {
  const { element: failure, report } = problem();
  const element = html("form", {}, content, failure, html("footer", {}, buttons));
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    report(null);
    await act().catch(report);
    element.ariaBusy = null;
  });
  return element;
}
