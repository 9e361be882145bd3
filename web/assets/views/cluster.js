// The queue managers that this one knows in its clusters.

/** @import { Scope } from "../main.js" */
/** @import { Displayed } from "../parts/api.js" */
import { display } from "../parts/api.js";
import { showListing } from "../parts/listing.js";
import { Table } from "../parts/table.js";
import { badge } from "../parts/widgets.js";
import { channelStatus } from "./channels.js";

const KEYWORDS = ["qmtype", "deftype", "conname", "status", "suspend"];

/** @param {Scope} scope */
export function showCluster(scope) {
  /** @type {Table<Displayed>} */
  const table = new Table(
    "cluster members",
    [
      { title: "Queue manager", value: (row) => row.clusqmgr },
      { title: "Cluster", value: (row) => row.cluster },
      { title: "Status", value: (row) => row.status, cell: standing },
      {
        title: "Repository",
        value: (row) => (row.qmtype === "REPOS" ? "Full" : "Partial"),
        look: "minor",
      },
      { title: "Channel", value: (row) => row.channel, look: "minor" },
      { title: "Address", value: (row) => row.conname, look: "minor" },
    ],
    "A queue manager joins a cluster when it is given a CLUSRCVR channel.",
  );
  showListing(scope, "Cluster", table, () => display(scope.session, "clusqmgr", "*", KEYWORDS));
}

/** @param {Displayed} row */
function standing(row) {
  const state = row.deftype === "CLUSRCVR" ? [badge("accent", "This one")] : channelStatus(row);
  return [...state, row.suspend === "YES" && badge("warning", "Suspended")];
}
