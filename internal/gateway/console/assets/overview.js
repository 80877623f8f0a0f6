import { all, get } from "./api.js";
import { h, styled } from "./dom.js";
import { frozen } from "./freezes.js";
import {
  code,
  count,
  counted,
  empty,
  heading,
  href,
  link,
  linkButton,
  load,
  muted,
  notice,
  panel,
  ranges,
  since,
  stop,
  table,
  tabs,
} from "./ui.js";

/** @type {(keyof Counts)[]} */
const verdicts = ["block", "review", "allow"];

/** @param {Counts} c */
const total = (c) => c.allow + c.review + c.block;

/** @param {Counts} c */
const told = (c) => verdicts.map((verdict) => `${count(c[verdict])} ${verdict}`).join(", ");

/** @param {Counts} c @param {number} most @param {"width" | "height"} side */
const segments = (c, most, side) =>
  verdicts.map((verdict) => c[verdict] > 0 && styled(h("i", verdict), { [side]: `${(100 * c[verdict]) / most}%` }));

/** @param {Summary} summary */
function chart({ buckets, stepSeconds }) {
  const highest = Math.max(2, ...buckets.map(total));
  const unit = 10 ** Math.floor(Math.log10(highest / 2));
  const most = 2 * unit * Math.ceil(highest / 2 / unit);
  const label = (/** @type {string} */ at) =>
    stepSeconds < 3600 ? at.slice(11, 16) : at.slice(5, 16).replace("T", " ");
  const bars = buckets.map((bucket) => {
    if (total(bucket) === 0) return h("span");
    const to = new Date(Date.parse(bucket.time) + stepSeconds * 1000).toISOString();
    const title = `${label(bucket.time)} UTC: ${told(bucket)}`;
    return h(
      "a",
      { href: href("feed", { from: bucket.time, to }), title, "aria-label": title },
      segments(bucket, most, "height"),
    );
  });
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((share) =>
    muted(label(buckets[Math.round(share * (buckets.length - 1))].time)),
  );
  const scale = [most, most / 2, 0].map((n) => muted(count(n)));
  return h("div", "chart", h("div", "scale", scale), h("div", "bars", bars), h("div", "ticks", ticks));
}

/** @param {string} title @param {Summary["rules"]} tallies @param {(name: string) => string} to */
function ranking(title, tallies, to) {
  const most = Math.max(...tallies.map(total));
  /** @param {number} n */
  const cell = (n) => (n ? count(n) : muted("–"));
  return table(tallies, [
    [title, (t) => stop(to(t.name), t.name), "wide"],
    ["", (t) => h("div", { class: "meter", title: told(t) }, segments(t, most, "width"))],
    ["Block", (t) => cell(t.block), "number"],
    ["Review", (t) => cell(t.review), "number"],
    ["All", (t) => count(total(t)), "number"],
  ]);
}

/** @param {Summary} summary @param {string} range */
function show(summary, range) {
  const sum = (/** @type {(c: Counts) => number} */ of) => summary.buckets.reduce((n, bucket) => n + of(bucket), 0);
  if (sum(total) === 0) {
    const help = ["Choose a longer range, or ask for one: ", code("sluice eval 'git push --force'")];
    return panel("", empty(`No verdicts in the last ${range}`, help));
  }
  /** @param {string} title @param {keyof Counts} [verdict] */
  const tile = (title, verdict) =>
    h(
      "a",
      { class: "tile", href: href("feed", { verdict, range }) },
      muted(verdict && h("i", verdict), title),
      h("strong", "", count(sum((c) => (verdict ? c[verdict] : total(c))))),
    );
  const rules = summary.rules.length
    ? ranking("Rule", summary.rules, (rule) => href("feed", { rule, range }))
    : empty("Nothing was stopped", "The rules that block, or ask for a review, are ranked here.");
  const agents = ranking("Agent", summary.agents, (agent) => href("timeline", { agent, range }));
  return [
    h(
      "div",
      "tiles",
      tile("Verdicts"),
      tile("Blocked", "block"),
      tile("For review", "review"),
      tile("Allowed", "allow"),
    ),
    panel("Verdicts over time", chart(summary), muted("UTC")),
    h("div", "columns", panel("Top rules", rules), panel("Top agents", agents)),
  ];
}

/** @param {{streams: Lag[]}} answer */
function lag({ streams }) {
  const waiting = streams.reduce((n, s) => n + s.admission + s.decision + s.tables, 0);
  /** @type {[string, (s: Lag) => number][]} */
  const stages = [
    ["admission", (s) => s.admission],
    ["a verdict", (s) => s.decision],
    ["the tables", (s) => s.tables],
  ];
  /** @type {Parameters<typeof table<(typeof stages)[number]>>[1]} */
  const columns = streams.map((s) => [
    s.stream,
    ([, of]) => (of(s) ? h("strong", "", count(of(s))) : muted("0")),
    "number",
  ]);
  const body = table(stages, [["Records that wait for", ([stage]) => stage, "wide"], ...columns]);
  return panel("Lag", body, muted(waiting ? `${counted(waiting, "record")} behind` : "Caught up"));
}

/** @returns {Promise<[Freeze[], Paged<"equivocations", Equivocation>]>} */
const readAlarms = () => Promise.all([all("freezes"), get("/v1/lace/equivocations", { limit: 5 })]);

/** @param {Awaited<ReturnType<typeof readAlarms>>} alarms */
function alarms([freezes, { equivocations, nextCursor }]) {
  const authors = equivocations.map(({ author }, i) => [
    i > 0 && ", ",
    link(href("timeline", { agent: author }), author),
  ]);
  const text = [
    h("strong", "", "Equivocation. "),
    "There is proof of conflicting blocks against ",
    authors,
    nextCursor && " and others",
    ".",
  ];
  return [freezes.map(frozen), authors.length > 0 && notice("block", text, linkButton(href("lace"), "See the fork"))];
}

/** @param {Record<string, string>} query */
export function overview(query) {
  const range = ranges.includes(query.range) ? query.range : "1h";
  /** @returns {Promise<Summary>} */
  const read = () => get("/v1/verdicts/summary", { from: since(range) });
  return [
    heading(
      "Overview",
      "Commands, messages, A2A calls, delegations and blocks.",
      tabs("Range", ranges, range, (to) => href("overview", { range: to })),
    ),
    load(readAlarms, alarms, { every: 10_000 }),
    load(read, (summary) => show(summary, range), { every: range.endsWith("d") ? 60_000 : 10_000 }),
    load(() => get("/v1/lag"), lag, { every: 3000 }),
  ];
}
