// Each running instance of a channel, and each channel that has none.

/** @import { Scope } from "../main.js" */
/** @import { Displayed, Session } from "../parts/api.js" */
/** @import { Tone } from "../parts/widgets.js" */
import { display } from "../parts/api.js";
import { showListing } from "../parts/listing.js";
import { Table } from "../parts/table.js";
import { badge } from "../parts/widgets.js";

/** @type {Record<string, Tone | undefined>} any other state is on the way to one of these */
const TONES = { RUNNING: "good", INACTIVE: "plain", STOPPED: "bad" };

/** @param {Scope} scope */
export function showChannels(scope) {
  /** @type {Table<Displayed>} */
  const table = new Table(
    "channels",
    [
      { title: "Name", value: (row) => row.channel },
      { title: "Type", value: (row) => row.chltype, look: "minor" },
      { title: "Status", value: (row) => row.status, cell: channelStatus },
      { title: "Partner", value: (row) => row.rqmname || row.rappltag, look: "minor" },
      { title: "Address", value: (row) => row.conname, look: "minor" },
      { title: "Transmission queue", value: (row) => row.xmitq, look: "minor" },
      { title: "Messages", value: (row) => number(row.msgs), look: "number minor" },
    ],
    "Define one under MQSC. The SYSTEM channels are shown only while they are active.",
  );
  showListing(scope, "Channels", table, () => load(scope.session));
}

/** @param {Displayed} row */
export function channelStatus({ status, indoubt }) {
  const word = `${status}`;
  const state = badge(TONES[word] ?? "warning", word[0] + word.slice(1).toLowerCase());
  return [state, indoubt === "YES" && word !== "RUNNING" && badge("bad", "In doubt")];
}

/** @param {Displayed[string]} value */
function number(value) {
  return typeof value === "number" ? value : null;
}

/** @param {Session} session */
async function load(session) {
  const [defined, active] = await Promise.all([
    display(session, "channel", "*", ["conname", "xmitq"]),
    display(session, "chstatus", "*", ["msgs", "indoubt", "rappltag"]),
  ]);
  const names = new Set(active.map((row) => row.channel));
  const idle = defined.filter(
    ({ channel, chltype }) =>
      !names.has(channel) && chltype !== "CLNTCONN" && !`${channel}`.startsWith("SYSTEM."),
  );
  return [...active, ...idle.map((row) => ({ ...row, status: "INACTIVE" }))];
}
