// Shortcuts. Everything can also be reached with Tab and Enter.

import { h } from "./dom.js";
import { dialog, facts, go } from "./ui.js";

/** @typedef {{id: string, title: string, key?: string}} Destination */

/** @param {Destination[]} pages */
export function showKeys(pages) {
  const shortcuts = [
    ["Search, or paste an id", "/"],
    ["Next or previous row", "j", "k"],
    ["Run a query or a backtest", "Ctrl", "Enter"],
    ["Leave a field", "Esc"],
    ...pages.map((page) => [page.title, "g", page.key ?? ""]),
  ];
  dialog("Keyboard shortcuts", facts(shortcuts.map(([what, ...keys]) => [what, keys.map((key) => h("kbd", "", key))])));
}

/** @param {number} by */
function step(by) {
  const stops = [...document.querySelectorAll("main .stop")];
  const at = document.activeElement ? stops.indexOf(document.activeElement) : -1;
  const next = stops[Math.max(0, at + by)];
  if (next instanceof HTMLElement) next.focus();
}

/** @param {() => Destination[]} menu */
export function listenForKeys(menu) {
  let going = false;
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (!(target instanceof HTMLElement) || document.querySelector("dialog") || menu().length === 0) return;
    if (target.matches("input, textarea, select")) {
      if (key === "Escape") target.blur();
      if (key === "Enter" && (event.ctrlKey || event.metaKey)) target.closest("form")?.requestSubmit();
      return;
    }
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const page = going && menu().find((each) => each.key === key);
    going = key === "g";
    if (page) go(page.id);
    else if (key === "j" || key === "k") step(key === "j" ? 1 : -1);
    else if (key === "?") showKeys(menu());
    else if (key === "/") document.querySelector("aside")?.querySelector("input")?.select();
    else return;
    event.preventDefault();
  });
}
