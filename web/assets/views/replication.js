// The members of a replicated queue manager.

/** @import { Member, Replication } from "../parts/pulse.js" */
import { html } from "../parts/dom.js";
import { count } from "../parts/format.js";
import { badge, card } from "../parts/widgets.js";

const ROLES = {
  leader: ["Leader", "primary"],
  follower: ["Follower", "backup"],
  learner: ["Learner", "unready"],
  unknown: ["Unknown", "unknown"],
};

/** @param {Replication} group */
export function replication({ name, term, quorum, leader, members }) {
  const summary = html(
    "span",
    { class: "aside" },
    `Term ${count(term)} · ${leader === null ? "no leader" : `led by ${leader}`}`,
    quorum ? badge("good", "Quorum") : badge("bad", "No quorum"),
  );
  const tiles = members.map((member) => {
    const [role, look] = ROLES[member.role] ?? ROLES.unknown;
    const title = member.name === name ? `${member.name} (this one)` : member.name;
    return html(
      "li",
      { class: `tile ${member.connected === false ? "lost" : look}` },
      html("p", {}, html("strong", {}, title), html("span", {}, role)),
      html("p", {}, html("span", {}, member.address), html("span", {}, standing(member))),
    );
  });
  return card("Replication", summary, html("ul", { class: "members" }, tiles));
}

/** @param {Member} member */
function standing({ connected, lag_entries: lag }) {
  if (connected === false) return "Not connected";
  if (lag === null) return connected ? "Connected" : "";
  return lag === 0 ? "In sync" : `${count(lag)} ${lag === 1 ? "entry" : "entries"} behind`;
}
