// The public API, and the session that calls it.

export class Refusal extends Error {
  /** @param {number} status 0 if there was no answer. @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @type {Session | null} */
export let session = JSON.parse(sessionStorage.getItem("session") ?? "null");

/** Fires "change" on signing in or out. Its detail says why a session ended. */
export const sessions = new EventTarget();

/** @param {Session | null} next @param {string} [why] */
function setSession(next, why) {
  session = next;
  sessionStorage.setItem("session", JSON.stringify(next));
  sessions.dispatchEvent(new CustomEvent("change", { detail: why }));
}

// A session lives only in open tabs, so a new tab asks the others for it.
const tabs = new BroadcastChannel("session");
tabs.onmessage = ({ data }) => {
  if (data === "ask" && session) tabs.postMessage(session);
  else if (data === "leave") setSession(null);
  else if (data.token && !session) setSession(data);
};
export const askOtherTabs = () => tabs.postMessage("ask");

export function signOut() {
  tabs.postMessage("leave");
  setSession(null);
}

/** Only chooses what to show: the server checks each request. @param {string} permission */
export const can = (permission) => session?.permissions.some((own) => own === permission || own === "admin") ?? false;

let visit = new AbortController();

/** Ends when the person leaves the page. */
export const whileHere = () => visit.signal;

export function leavePage() {
  visit.abort();
  visit = new AbortController();
}

/** Leaves out empty values. @param {Query} query */
export function queryText(query) {
  const pairs = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

/** @param {string} method @param {string} path @param {{body?: object, signal?: AbortSignal, key?: string}} options */
export async function send(method, path, { body, signal, key } = {}) {
  const used = key === undefined ? session : null;
  const headers = { Authorization: `Bearer ${used?.token ?? key}`, "Sluice-Tenant": used?.tenant ?? "" };
  const response = await fetch(`..${path}`, {
    method,
    headers,
    body: JSON.stringify(body),
    signal,
    cache: "no-store",
  }).catch((error) => {
    throw signal?.aborted ? error : new Refusal(0, "Sluice did not answer. Is sluice serve still running?");
  });
  if (response.ok) return response;
  const { error, reason } = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  if (response.status === 401 && used && used === session) setSession(null, error);
  throw new Refusal(response.status, reason ? `${error}: ${reason}` : error);
}

/** A read, which ends with the page. @template T @param {string} path @param {Query} query @returns {Promise<T>} */
export const get = async (path, query = {}) =>
  (await send("GET", path + queryText(query), { signal: whileHere() })).json();

/** A read that needs a body. @template T @param {string} path @param {object} body @returns {Promise<T>} */
export const ask = async (path, body) => (await send("POST", path, { body, signal: whileHere() })).json();

/** A change, which outlasts the page. @template T @param {string} method @param {string} path @param {object} [body] @returns {Promise<T>} */
export const change = async (method, path, body) => (await send(method, path, { body })).json();

/** A path with its values escaped. @param {TemplateStringsArray} parts @param {string[]} values */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** Every item of a kind of policy. @template T @param {string} plural @returns {Promise<T[]>} */
export async function all(plural) {
  const items = [];
  /** @type {string | null} */
  let cursor = null;
  do {
    /** @type {Paged<string, T>} */
    const page = await get(`/v1/${plural}`, { limit: 1000, cursor });
    items.push(...page[plural]);
    cursor = page.nextCursor;
  } while (cursor);
  return items;
}

/** @param {string} ticket */
export async function redeem(ticket) {
  setSession(await (await send("POST", "/v1/sessions", { body: { ticket }, key: "" })).json());
}

/** The key is used once, and not kept. @param {string} key */
export async function signIn(key) {
  if (!/^[!-~]+$/.test(key)) throw new Error("That is not an API key.");
  await redeem((await (await send("POST", "/v1/tickets", { key })).json()).ticket);
}
