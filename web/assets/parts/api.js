// Calls to amqweb: the console's private routes, and IBM's REST API.

/** @typedef {{ queue_manager: string, user: string, is_administrator: boolean }} Session */
/** @typedef {Record<string, string | number | undefined>} Displayed */
/** @typedef {{ command: string, is_done: boolean, text: string }} Answer */

const REST = "/ibmmq/rest/v3";
/** AMQ8147E, AMQ8420I and AMQ8461E are how a DISPLAY says that it has nothing to show. */
const NOTHING_FOUND = /^AMQ(8147|8420|8461)/;

/** Tells of "logged-out", when a session has ended. */
export const events = new EventTarget();

export class Refusal extends Error {
  /**
   * @param {number} status HTTP's, or 0 if no answer came
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error */
export function isForbidden(error) {
  return error instanceof Refusal && error.status === 403;
}

/**
 * @param {string} url
 * @param {RequestInit} request
 */
async function send(url, request = {}) {
  const headers = { "ibm-mq-rest-csrf-token": "console", ...request.headers };
  const response = await fetch(url, { ...request, headers }).catch(() => {
    const doubt = request.method ? " The request may or may not have been carried out." : "";
    throw new Refusal(0, `The web server does not answer.${doubt}`);
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => null);
  if (response.status === 401 && url !== `${REST}/login`) {
    events.dispatchEvent(new Event("logged-out"));
  }
  const message = body?.error?.[0]?.message ?? `HTTP ${response.status}`;
  throw new Refusal(response.status, message.replace(/^MQWB\d+E: /, ""));
}

/**
 * @param {string} url
 * @param {object} body
 */
function sendJson(url, body) {
  const headers = { "content-type": "application/json" };
  return send(url, { method: "POST", headers, body: JSON.stringify(body) });
}

/**
 * @param {string} route
 * @param {Record<string, string>} query
 * @param {AbortSignal} [signal]
 */
export async function get(route, query = {}, signal = undefined) {
  return (await send(`api/${route}?${new URLSearchParams(query)}`, { signal })).json();
}

/**
 * @param {string} route
 * @param {object} body
 */
export function post(route, body = {}) {
  return sendJson(`api/${route}`, body);
}

/**
 * @param {string} username
 * @param {string} password
 */
export function logIn(username, password) {
  return sendJson(`${REST}/login`, { username, password });
}

export function logOut() {
  return send(`${REST}/login`, { method: "DELETE" });
}

/**
 * @param {string} script
 * @returns {Promise<Answer[]>}
 */
export async function runScript(script) {
  return (await post("mqsc", { script })).json();
}

/**
 * @param {Session} session
 * @param {string} qualifier what to display, such as "chstatus"
 * @param {string} name
 * @param {string[]} keywords
 * @returns {Promise<Displayed[]>}
 */
export async function display(session, qualifier, name, keywords) {
  const url = `${REST}/admin/action/qmgr/${encodeURIComponent(session.queue_manager)}/mqsc`;
  const command = { type: "runCommandJSON", command: "display", qualifier, name };
  const response = await sendJson(url, { ...command, responseParameters: keywords }).catch(
    (/** @type {Refusal} */ refusal) => {
      throw refusal.status ? refusal : new Refusal(0, "The web server does not answer.");
    },
  );
  /** @type {{ parameters?: Displayed, message?: string[] }[]} */
  const answers = (await response.json()).commandResponse;
  return answers.flatMap(({ parameters, message = [] }) => {
    if (parameters) return [parameters];
    if (NOTHING_FOUND.test(message[0])) return [];
    throw new Refusal(message[0]?.startsWith("AMQ8135") ? 403 : 400, message.join(" "));
  });
}

/**
 * @param {Session} session
 * @param {string} queue
 * @param {string} body
 * @param {Record<string, string>} descriptor the `ibm-mq-md-*` headers
 */
export function put(session, queue, body, descriptor) {
  const [manager, name] = [session.queue_manager, queue].map(encodeURIComponent);
  const headers = { "content-type": "text/plain;charset=utf-8", ...descriptor };
  const url = `${REST}/messaging/qmgr/${manager}/queue/${name}/message`;
  return send(url, { method: "POST", headers, body });
}
