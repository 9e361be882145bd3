// The frame around the views: who is logged in, the navigation and the theme.

/** @import { Session } from "./parts/api.js" */
import { events, get, logOut } from "./parts/api.js";
import { html, patch, replace } from "./parts/dom.js";
import { Pulse } from "./parts/pulse.js";
import { badge, button, empty, toast } from "./parts/widgets.js";
import { showChannels } from "./views/channels.js";
import { showCluster } from "./views/cluster.js";
import { showConnections } from "./views/connections.js";
import { showLog } from "./views/log.js";
import { showLogin } from "./views/login.js";
import { showMqsc } from "./views/mqsc.js";
import { showOverview, verdict } from "./views/overview.js";
import { showQueue } from "./views/queue.js";
import { showQueues } from "./views/queues.js";

/**
 * What a view is given.
 * @typedef {object} Scope
 * @property {HTMLElement} root to fill
 * @property {AbortSignal} signal aborts when the view is left
 * @property {Session} session
 * @property {Pulse} pulse
 */

/** @type {{ path: string, title: string, show: (scope: Scope) => void }[]} */
const VIEWS = [
  { path: "", title: "Overview", show: showOverview },
  { path: "queues", title: "Queues", show: showQueues },
  { path: "connections", title: "Connections", show: showConnections },
  { path: "channels", title: "Channels", show: showChannels },
  { path: "cluster", title: "Cluster", show: showCluster },
  { path: "mqsc", title: "MQSC", show: showMqsc },
  { path: "log", title: "Log", show: showLog },
];

/** Aborts when the user logs out. */
let stay = new AbortController();

async function enter() {
  /** @type {Session | null} */
  const session = await get("session");
  if (!session) return leave("");
  stay.abort();
  stay = new AbortController();
  const { signal } = stay;
  const pulse = new Pulse(signal);
  const links = VIEWS.map(({ path, title }) => html("a", { href: `#/${path}` }, title));
  const main = html("main", { tabindex: -1 });
  const skip = button("Skip to the content", null, () => main.focus());
  skip.className = "skip";
  const toasts = html("div", { class: "toasts", role: "status" });
  replace(document.body, skip, banner(session, pulse, links, signal), main, toasts);

  let visit = new AbortController();
  const navigate = () => {
    visit.abort();
    visit = new AbortController();
    const [path, name] = route();
    const view = VIEWS.find((view) => view.path === path);
    links.forEach((link, index) => {
      link.ariaCurrent = VIEWS[index] === view ? "page" : null;
    });
    document.title = `${name || view?.title || "Not found"} · ${session.queue_manager} · PairMQ`;
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    const root = html("div", { class: "view" });
    const scope = { root, session, pulse, signal: AbortSignal.any([signal, visit.signal]) };
    replace(main, root);
    if (path === "queues" && name) showQueue(scope, name);
    else if (view) view.show(scope);
    else root.append(empty("No such page", "Choose one above."));
    // The link that was followed may have gone with its view.
    if (document.activeElement === document.body) main.focus({ preventScroll: true });
    scrollTo(0, 0);
  };
  addEventListener("hashchange", navigate, { signal });
  events.addEventListener("logged-out", () => leave("Your session has ended."), { signal });
  navigate();
}

/** @param {string} why */
function leave(why) {
  stay.abort();
  document.title = "Log in · PairMQ";
  showLogin(why, enter);
}

function route() {
  const [path = "", name = ""] = location.hash.split("/").slice(1);
  try {
    return [path, decodeURIComponent(name)];
  } catch {
    return [path, name];
  }
}

/**
 * @param {Session} session
 * @param {Pulse} pulse
 * @param {HTMLElement[]} links
 * @param {AbortSignal} signal
 */
function banner(session, pulse, links, signal) {
  const state = html("span", { role: "status" });
  pulse.follow(signal, () => {
    const found = verdict(pulse);
    patch(state, found && badge(found.tone, found.title));
  });
  const goodbye = () =>
    logOut().then(
      () => leave(""),
      (error) => (error.status === 401 ? leave("") : toast(error.message, "bad")),
    );
  const logo = html("img", { src: "icon.svg", alt: "", width: 26, height: 26 });
  const name = html("span", {}, session.queue_manager);
  return html(
    "header",
    { class: "banner" },
    html("div", { class: "brand" }, logo, html("strong", {}, "PairMQ"), name),
    html("nav", { "aria-label": "Views" }, links),
    html(
      "div",
      { class: "account" },
      state,
      html("span", { class: "user" }, session.user),
      button("Change between light and dark", "theme", changeTheme, "bare"),
      button("Log out", "leave", goodbye, "bare"),
    ),
  );
}

/** The choice is kept only while it differs from the system's. */
function changeTheme() {
  const [system, other] = matchMedia("(prefers-color-scheme: dark)").matches
    ? ["dark", "light"]
    : ["light", "dark"];
  const { dataset } = document.documentElement;
  dataset.theme = (dataset.theme || system) === system ? other : "";
  localStorage.setItem("theme", dataset.theme);
}

document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
enter().catch((error) => leave(error.message));
