// What the executables are called in plain words.

/** @type {Record<string, string | undefined>} */
const NAMES = {
  amqaudit: "Journal",
  amqcache: "Cache manager",
  amqcchsv: "Supervisor",
  amqcnmgr: "Consistency",
  amqconfg: "Settings",
  amqpcsea: "Commands",
  amqrrmfa: "Repository",
  amqssmgr: "Signal manager",
  amqweb: "Web server",
  amqzlga0: "Agents",
  amqzmgr0: "Services",
  amqzxma0: "Controller",
  runmqchl: "Channels",
  runmqlsr: "Listener",
};

/** @param {{ executable: string, instance: string }} process */
export function nameOf({ executable, instance }) {
  if (executable === "amqcchsv" && instance === "reaper") return "Reaper";
  const name = NAMES[executable] ?? executable;
  const isNamed = ["amqcache", "amqssmgr"].includes(executable) && instance !== "DEFAULT";
  return isNamed ? `${name} ${instance}` : name;
}
