// Loaded with `node --require`, this kills the primary controller before each verb that a sample
// calls on its connection. The samples end too soon for a kill from outside to be sure of hitting.
"use strict";

const { execFileSync } = require("node:child_process");
const path = require("node:path");

// The sample must be the first to load the package, since it may set the package's variables.
process.nextTick(() => {
  const mq = require("ibmmq");
  for (const name of ["Open", "Put", "GetSync", "Get", "Ctl", "Cmit", "Close"]) {
    const verb = mq[name];
    mq[name] = (...parameters) => {
      execFileSync("python3", [path.join(__dirname, "queue_manager.py")], { stdio: "inherit" });
      return verb(...parameters);
    };
  }
});
