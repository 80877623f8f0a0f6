// The parts that pages are built from.

import { queryText, Refusal, send, whileHere } from "./api.js";
import { fill, h, oneLine } from "./dom.js";

/** @param {string} page @param {Query} query */
export const href = (page, query = {}) => `#/${page}${queryText(query)}`;

/** @param {string} page @param {Query} query */
export const go = (page, query = {}) => location.assign(href(page, query));

export const reload = () => dispatchEvent(new HashChangeEvent("hashchange"));

/** @param {string} to @param {Child[]} children */
export const link = (to, ...children) => h("a", { href: to }, children);

/** @param {string} to @param {string} label */
export const linkButton = (to, label) => h("a", { href: to, class: "button" }, label);

/** @param {Child[]} children */
export const code = (...children) => h("code", "", children);

/** @param {Child[]} children */
export const muted = (...children) => h("span", "muted", children);

/** @param {Child[]} children */
export const row = (...children) => h("div", "row", children);

/** @param {Child[]} children */
export const stack = (...children) => h("div", "stack", children);

/** @param {number} n */
export const count = (n) => n.toLocaleString("en");

/** @param {number} n @param {string} noun */
export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** In UTC, as the CLI and SQL have it. Today's date is left out. @param {string} at */
export function time(at) {
  const [day, clock] = new Date(at).toISOString().split(/[T.]/);
  const today = new Date().toISOString().startsWith(day);
  return h("time", { datetime: at, title: at }, today ? clock : `${day} ${clock}`);
}

/** @type {Record<string, number>} */
const hours = { "15m": 0.25, "1h": 1, "24h": 24, "7d": 7 * 24, "30d": 30 * 24 };
export const ranges = Object.keys(hours);

/** When a range starts, or nothing for any other text. @param {string} range */
export const since = (range) =>
  ranges.includes(range) ? new Date(Date.now() - hours[range] * 3_600_000).toISOString() : "";

/** @type {[string, string[]][]} */
const tones = [
  ["allow", ["allow", "approved", "used", "delivered", "completed", "valid", "trusted"]],
  ["review", ["review", "pending", "waiting", "unknown", "expired", "monitor"]],
  ["block", ["block", "rejected", "refused", "dead", "failed", "revoked", "untrusted", "fork", "frozen"]],
];

/** @param {string} word */
export const toneOf = (word) => tones.find(([, words]) => words.includes(word))?.[0] ?? "";

/** @param {string | undefined} word */
export const badge = (word) => word && h("span", `badge ${toneOf(word)}`, word);

/** @param {Child} title @param {Child} about @param {Child[]} tools */
export const heading = (title, about, ...tools) =>
  h("header", "heading", h("div", "", h("h1", "", title), h("p", "muted", about)), row(tools));

/** @param {Child} title @param {Child} body @param {Child[]} tools */
export const panel = (title, body, ...tools) =>
  h("section", "panel", title && h("header", "", h("h2", "", title), row(tools)), body);

/** @param {Child[]} children */
export const padded = (...children) => h("div", "stack padded", children);

/** @param {string} title @param {Child[]} help */
export const empty = (title, ...help) => h("div", "empty", h("strong", "", title), h("p", "", help));

/** @param {string} tone @param {Child} text @param {Child[]} tools */
export const notice = (tone, text, ...tools) => h("div", `notice ${tone}`, h("div", "", text), row(tools));

/** Names and values, without those that are empty. @param {[string, Child][]} pairs */
export const facts = (pairs) =>
  h(
    "dl",
    "facts",
    pairs.map(([name, value]) => (value || value === 0) && [h("dt", "", name), h("dd", "", value)]),
  );

/**
 * @template T
 * @param {T[]} items
 * @param {[title: string, cell: (item: T) => Child, style?: string][]} columns
 * @param {(item: T) => string} [styleOf]
 */
export function table(items, columns, styleOf) {
  const head = columns.map(([title, , style]) => h("th", { class: style, scope: "col" }, title));
  const cells = (/** @type {T} */ item) => columns.map(([, cell, style]) => h("td", style, cell(item)));
  const rows = items.map((item) => h("tr", styleOf?.(item), cells(item)));
  return h("div", "scroll", h("table", "", h("thead", "", h("tr", "", head)), h("tbody", "", rows)));
}

/** The link that j and k stop at. @param {string} to @param {Child} text */
export const stop = (to, text) =>
  h("a", { href: to, class: "stop" }, (typeof text === "string" ? oneLine(text) : text) || muted("(empty)"));

/** @type {Record<number, string>} */
const advice = {
  403: "Sign in with a key that may do this, or ask an admin.",
  429: "Sluice is busy.",
  503: "The tables may still be starting. Verdicts do not depend on them.",
};

/** @param {unknown} error @param {Child[]} tools */
export function problem(error, ...tools) {
  const message = error instanceof Error ? error.message : String(error);
  const help = error instanceof Refusal && advice[error.status];
  const box = notice("block", [h("div", "message", message), help && muted(help)], tools);
  box.role = "alert";
  return box;
}

/** Replaces content, and keeps the keyboard's place in it. @param {HTMLElement} box @param {Child} content */
function redraw(box, content) {
  const place = box.querySelector("a:focus");
  fill(box, content);
  const same = (/** @type {Element} */ a) => a.getAttribute("href") === place?.getAttribute("href");
  if (place) [...box.querySelectorAll("a")].find(same)?.focus({ preventScroll: true });
}

/**
 * Shows what a read gives, or why it failed. It reads again every so often, and after a failure that may pass.
 * @template T
 * @param {() => Promise<T>} read @param {(answer: T) => Child} show
 * @param {{every?: number, paused?: () => boolean}} options
 */
export function load(read, show, { every, paused } = {}) {
  const trouble = h("div", "trouble");
  const content = h("div", "stack", h("div", "loading", "Loading…"));
  const box = h("div", { "aria-busy": "true" }, trouble, content);
  const here = whileHere();
  let shown = "";
  let timer = 0;
  const attempt = async () => {
    clearTimeout(timer);
    let wait = every;
    try {
      const answer = await read();
      const text = JSON.stringify([answer]);
      if (text !== shown) redraw(content, show(answer));
      shown = text;
      fill(trouble);
    } catch (error) {
      if (here.aborted) return;
      if (!shown) fill(content);
      if (!trouble.contains(document.activeElement)) fill(trouble, problem(error, button("Try again", attempt)));
      wait = error instanceof Refusal && [0, 429, 503].includes(error.status) ? 3000 : 0;
    }
    box.removeAttribute("aria-busy");
    const again = () => {
      if (here.aborted || !box.isConnected) return;
      if (document.hidden || (shown && paused?.())) timer = setTimeout(again, 500);
      else attempt();
    };
    if (wait) timer = setTimeout(again, wait);
  };
  attempt();
  return box;
}

/** Tells of an outcome for a few seconds. @param {Child} content */
export function toast(content) {
  const item = h("div", "", content);
  document.querySelector(".toasts")?.append(item);
  setTimeout(() => item.remove(), 8000);
}

/** It is busy until its work ends, and tells of a failure. @param {string} label @param {() => unknown} work */
export function button(label, work, style = "") {
  const onclick = async () => {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    try {
      await work();
    } catch (error) {
      if (!(error instanceof DOMException && error.name === "AbortError")) toast(problem(error));
    }
    element.ariaBusy = null;
  };
  const element = h("button", { type: "button", class: style, onclick }, label);
  return element;
}

/** @param {string} label @param {HTMLElement} control */
export const field = (label, control, style = "") => h("label", `field ${style}`, h("span", "", label), control);

/** @param {string} name @param {string} value @param {import("./dom.js").Attributes} more */
export function input(name, value = "", more = {}) {
  const element = h("input", { name, autocomplete: "off", spellcheck: "false", ...more });
  element.value = value;
  return element;
}

/** @param {string} name @param {string} value @param {(string | [value: string, label: string])[]} choices */
export function select(name, value, choices) {
  const pairs = choices.map((choice) => (typeof choice === "string" ? [choice, choice] : choice));
  const options = pairs.map(([own, label]) =>
    Object.assign(h("option", "", label), { value: own, selected: own === value }),
  );
  return h("select", { name }, options);
}

/** @param {(values: Record<string, string>) => unknown} submit @param {string} style @param {Child[]} children */
export function form(submit, style, ...children) {
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    submit(Object.fromEntries([...new FormData(element)].map(([name, value]) => [name, String(value).trim()])));
  };
  const element = h("form", { class: style, onsubmit }, children);
  return element;
}

/** A form whose values go in the page's address, so that any view can be linked to. @param {string} page @param {string} label @param {Child[]} fields */
export function filters(page, label, ...fields) {
  const submit = (/** @type {Query} */ values) => (location.hash === href(page, values) ? reload() : go(page, values));
  return form(submit, "filters", fields, h("button", "", label));
}

/** Links, of which one is the present choice. @param {string} label @param {string[]} choices @param {string} chosen @param {(choice: string) => string} to */
export const tabs = (label, choices, chosen, to) =>
  h(
    "nav",
    { class: "tabs", "aria-label": label },
    choices.map((choice) => h("a", { href: to(choice), "aria-current": choice === chosen && "true" }, choice)),
  );

/** @param {string} page @param {Query} query @param {string | null} next */
export const pager = (page, query, next, first = "Newest", more = "Older") =>
  (query.cursor || next) &&
  row(
    query.cursor && linkButton(href(page, { ...query, cursor: "" }), first),
    next && linkButton(href(page, { ...query, cursor: next }), more),
  );

/**
 * Opens a dialog. With an action, it stays open until that succeeds or the person cancels.
 * @param {Child} title @param {Child} body
 * @param {{label: string, style?: string, work: (values: Record<string, string>) => Promise<unknown>}} [action]
 */
export function dialog(title, body, action) {
  const trouble = h("div", "trouble");
  const confirm = action && h("button", action.style ?? "primary", action.label);
  const submit = async (/** @type {Record<string, string>} */ values) => {
    if (!confirm || confirm.ariaBusy) return;
    confirm.ariaBusy = "true";
    await action.work(values).then(
      () => box.close(),
      (error) => fill(trouble, problem(error)),
    );
    confirm.ariaBusy = null;
  };
  const buttons = row(
    button(action ? "Cancel" : "Close", () => box.close()),
    confirm,
  );
  const content = form(submit, "stack", h("h2", "", title), body, trouble, buttons);
  /** @type {HTMLDialogElement} */
  const box = h("dialog", { onclose: () => box.remove(), "aria-label": typeof title === "string" && title }, content);
  document.body.append(box);
  box.showModal();
}

/** @param {string} title @param {string} secret */
export const showSecret = (title, secret) =>
  dialog(title, [
    h("p", "", "Copy it now. Sluice does not show it again."),
    h("pre", "text secret", secret),
    navigator.clipboard &&
      row(button("Copy", () => navigator.clipboard.writeText(secret).then(() => toast(notice("allow", "Copied."))))),
  ]);

/** @param {string} name @param {BlobPart} content */
export function save(name, content) {
  const url = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  h("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/** @param {string} label @param {string} path @param {string} name */
export const download = (label, path, name) =>
  button(label, async () => save(name, await (await send("GET", path)).blob()));
