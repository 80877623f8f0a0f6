// The frame: signing in, the menu, and the choice of page.

import { keys, webhooks } from "./access.js";
import { askOtherTabs, can, leavePage, redeem, send, session, sessions, signIn, signOut } from "./api.js";
import { approvals } from "./approvals.js";
import { delegations } from "./delegations.js";
import { fill, h, plain } from "./dom.js";
import { feed } from "./feed.js";
import { listenForKeys, showKeys } from "./keyboard.js";
import { lace } from "./lace.js";
import { overview } from "./overview.js";
import { policy } from "./policy.js";
import { auditID } from "./records.js";
import { search } from "./search.js";
import { sql } from "./sql.js";
import { moment, timeline } from "./timeline.js";
import { button, code, empty, field, form, go, href, input, link, muted, panel, problem, row, toast } from "./ui.js";
import { verdict } from "./verdict.js";

/**
 * A page with a group is in the menu, and its key follows g.
 * @type {{id: string, title: string, show: (query: Record<string, string>) => Child, group?: string, key?: string, needs?: string[]}[]}
 */
const pages = [
  { id: "overview", title: "Overview", show: overview, group: "Watch", key: "o" },
  { id: "feed", title: "Live feed", show: feed, group: "Watch", key: "f" },
  { id: "approvals", title: "Approvals", show: approvals, group: "Watch", key: "a", needs: ["read", "approve"] },
  { id: "timeline", title: "Timeline", show: timeline, group: "Investigate", key: "t" },
  { id: "search", title: "Search", show: search, group: "Investigate", key: "s" },
  { id: "delegations", title: "Delegations", show: delegations, group: "Investigate", key: "d" },
  { id: "lace", title: "Blocklace", show: lace, group: "Investigate", key: "b" },
  { id: "sql", title: "SQL", show: sql, group: "Investigate", key: "q" },
  { id: "policy", title: "Policy", show: policy, group: "Manage", key: "p" },
  { id: "keys", title: "Keys", show: keys, group: "Manage", key: "k", needs: ["admin"] },
  { id: "webhooks", title: "Webhooks", show: webhooks, group: "Manage", key: "w" },
  { id: "verdict", title: "Verdict", show: verdict },
  { id: "moment", title: "Moment", show: moment },
];

const menu = () => pages.filter((page) => page.group && (page.needs ?? ["read"]).some(can));
const main = h("main", { tabindex: "-1" });
const waiting = h("span", "count");
const brand = () => h("div", "brand", h("img", { src: "icon.svg", alt: "" }), "Sluice");

function themeButton() {
  const themes = ["system", "light", "dark"];
  const apply = () => {
    const theme = localStorage.getItem("theme") ?? themes[0];
    document.documentElement.dataset.theme = theme;
    return fill(element, `Theme: ${theme}`);
  };
  const next = () => {
    localStorage.setItem(
      "theme",
      themes[(themes.indexOf(document.documentElement.dataset.theme ?? "") + 1) % themes.length],
    );
    apply();
  };
  const element = button("", next, "quiet");
  return apply();
}
const theme = themeButton();

/** @param {Record<string, string>} values */
function jump({ jump: text }) {
  if (auditID.test(text)) go("verdict", { id: text });
  else if (text.startsWith("tsk_")) go("timeline", { task: text });
  else if (text.startsWith("key_")) go("timeline", { credential: text });
  else go("search", { q: text });
}

/** @param {Session} own */
function showFrame(own) {
  const links = menu().map((page, i, all) => [
    page.group !== all[i - 1]?.group && h("div", "group", page.group),
    h("a", { href: href(page.id), "data-page": page.id }, page.title, page.id === "approvals" && waiting),
  ]);
  const finder = input("jump", "", { placeholder: "Search or paste an id", "aria-label": "Search, or paste an id" });
  const who = h(
    "div",
    { class: "who", title: `${own.keyId}: ${own.permissions.join(", ")}` },
    h("strong", "", own.keyName || own.keyId),
    muted(`tenant ${own.tenant}`),
  );
  const tools = [theme, button("Shortcuts", () => showKeys(menu()), "quiet"), button("Sign out", signOut, "quiet")];
  fill(
    document.body,
    button("Skip to the page", () => main.focus(), "skip"),
    h(
      "aside",
      "",
      brand(),
      can("read") && form(jump, "", finder),
      h("nav", { "aria-label": "Pages" }, links),
      h("footer", "", who, tools),
    ),
    main,
    h("div", { class: "toasts", "aria-live": "polite" }),
  );
}

/** @param {unknown} [why] */
function showSignIn(why) {
  const trouble = h("div", "trouble", why ? problem(why) : null);
  const key = input("key", "", { type: "password", required: true, placeholder: "a2a_…" });
  const submit = () => signIn(key.value.trim()).catch((error) => fill(trouble, problem(error)));
  const content = form(
    submit,
    "stack padded",
    brand(),
    h("h1", "", "Sign in"),
    h("p", "", "Run ", code("sluice console"), " to come here signed in. Or give an API key that can read or approve."),
    trouble,
    field("API key", key),
    row(h("button", "primary", "Sign in"), muted("The browser does not keep the key.")),
  );
  document.title = "Sign in · Sluice";
  fill(document.body, h("main", "sign-in", panel("", content)));
  key.focus();
}

async function countWaiting() {
  if (!session || document.hidden) return;
  /** @type {Paged<"approvals", Approval> | null} */
  const page = await send("GET", "/v1/approvals?limit=20").then(
    (response) => response.json(),
    () => null, // the page itself tells of trouble
  );
  fill(waiting, page?.approvals.length ? `${page.approvals.length}${page.nextCursor ? "+" : ""}` : "");
}

function showPage() {
  leavePage();
  const ticket = new URLSearchParams(location.hash.slice(1)).get("ticket");
  if (ticket) {
    history.replaceState(null, "", location.pathname);
    redeem(ticket).catch((error) => start(`${error.message}. Run sluice console for a new link.`));
    return;
  }
  if (!session) return;
  const [, id, query] = location.hash.match(/^#\/([^?]*)\??(.*)$/) ?? [];
  const page = id ? pages.find((each) => each.id === id) : (menu().at(0) ?? pages[0]);
  for (const open of document.querySelectorAll("dialog")) if (!open.querySelector(".secret")) open.close();
  for (const a of document.querySelectorAll("aside nav a")) {
    a.ariaCurrent = a.getAttribute("data-page") === page?.id ? "page" : null;
  }
  document.title = plain(`${page?.title ?? "Not found"} · Sluice`);
  fill(
    main,
    page?.show(Object.fromEntries(new URLSearchParams(query))) ??
      empty("There is no such page", link("#/", "Start over")),
  );
  const first = main.querySelector("[data-first]");
  (first instanceof HTMLElement ? first : main).focus({ preventScroll: true });
  scrollTo(0, 0);
}

/** @param {unknown} [why] the last session or ticket failed */
function start(why) {
  if (session) showFrame(session);
  else showSignIn(why);
  if (session && why) toast(problem(why));
  showPage();
  countWaiting();
}

sessions.addEventListener("change", (event) => start(event instanceof CustomEvent ? event.detail : undefined));
addEventListener("hashchange", showPage);
addEventListener("decided", countWaiting);
setInterval(countWaiting, 10_000);
listenForKeys(menu);
if (location.hash.startsWith("#ticket=")) {
  showPage();
} else {
  start();
  if (!session) askOtherTabs();
}
