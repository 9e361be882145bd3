// The applications that are connected.

/** @import { Scope } from "../main.js" */
/** @import { Displayed } from "../parts/api.js" */
import { display } from "../parts/api.js";
import { html } from "../parts/dom.js";
import { showListing } from "../parts/listing.js";
import { Table } from "../parts/table.js";
import { badge } from "../parts/widgets.js";

const KEYWORDS = ["appltag", "userid", "channel", "conname", "pid", "uowstate"];

/** @param {Scope} scope */
export function showConnections(scope) {
  /** @type {Table<Displayed>} */
  const table = new Table(
    "connections",
    [
      { title: "Application", value: (row) => row.appltag },
      { title: "User", value: (row) => row.userid },
      { title: "Address", value: (row) => `${row.conname ?? ""}`.trim() || "Local" },
      { title: "Channel", value: (row) => row.channel, look: "minor" },
      { title: "Process", value: (row) => row.pid, look: "minor" },
      {
        title: "Unit of work",
        value: (row) => row.uowstate,
        cell: (row) => (row.uowstate === "ACTIVE" ? badge("accent", "Open") : "None"),
        look: "minor",
      },
      {
        title: "Connection",
        value: (row) => row.conn,
        cell: (row) => html("code", {}, row.conn),
        look: "minor",
      },
    ],
    "An application appears here once it has connected.",
  );
  showListing(scope, "Connections", table, () => display(scope.session, "conn", "*", KEYWORDS));
}
