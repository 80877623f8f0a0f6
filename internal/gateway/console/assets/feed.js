import { queryText, send, whileHere } from "./api.js";
import { fill, h } from "./dom.js";
import { kinds, verdictTable } from "./records.js";
import {
  button,
  code,
  empty,
  field,
  filters,
  heading,
  href,
  input,
  link,
  linkButton,
  load,
  notice,
  pager,
  panel,
  ranges,
  select,
  since,
  time,
} from "./ui.js";

/** @param {Record<string, string>} query */
export function feed(query) {
  const { type, verdict, agent, rule, q, range, from, to, cursor } = query;
  const isLive = !cursor && !to;
  const read = async () => {
    const chosen = { type, verdict, agent, rule, q, from: from || since(range), to, cursor };
    const response = await send("GET", `/v1/verdicts${queryText(chosen)}`, { signal: whileHere() });
    /** @type {Paged<"verdicts", Verdict>} */
    const page = await response.json();
    return { ...page, behind: response.headers.has("Sluice-Behind") };
  };
  const nothing = Object.values(query).some(Boolean)
    ? empty("No verdict matches", link(href("feed"), "Clear the filters"), " to see them all.")
    : empty("No verdicts yet", "They appear here as they are given. Try ", code("sluice eval 'git push --force'"));
  let paused = false;
  /** @type {HTMLElement} */
  const list = load(
    read,
    (page) => [
      page.behind && notice("review", "The tables are behind the log, so the newest verdicts are not here yet."),
      panel("", page.verdicts.length ? verdictTable(page.verdicts) : nothing),
      pager("feed", query, page.nextCursor),
    ],
    // Rows hold still under the pointer, so that a click lands on the one that was read.
    { every: isLive ? 2000 : 0, paused: () => paused || list.querySelector("tbody:hover") !== null },
  );
  const state = h("span", "live", "Live");
  const toggle = button("Pause", () => {
    paused = !paused;
    fill(toggle, paused ? "Resume" : "Pause");
    fill(state, paused ? "Paused" : "Live").classList.toggle("paused", paused);
  });
  const window = [from, to].every((at) => Date.parse(at)) && ["From ", time(from), " to ", time(to), " UTC."];
  return [
    heading("Live feed", "Every verdict of every stream, newest first.", isLive && [state, toggle]),
    filters(
      "feed",
      "Filter",
      field("Verdict", select("verdict", verdict, [["", "any"], "block", "review", "allow"])),
      field("Kind", select("type", type, [["", "any"], ...Object.entries(kinds)])),
      field("Within", select("range", range, [["", "all time"], ...ranges])),
      field("Agent", input("agent", agent)),
      field("Rule", input("rule", rule)),
      field("Words", input("q", q), "grow"),
    ),
    window && notice("", window, linkButton(href("feed"), "Back to live")),
    list,
  ];
}
