// How verdicts and their parts are shown, on every page.

import { get } from "./api.js";
import { h, oneLine } from "./dom.js";
import { badge, code, facts, href, link, load, muted, row, stop, table, time, toneOf } from "./ui.js";

/** What one row of each table of verdicts is called. @type {Record<string, string>} */
export const kinds = {
  evaluations: "command",
  messages: "message",
  calls: "A2A call",
  delegations: "delegation",
  blocks: "lace block",
};

export const auditID = /^evt_[0-9a-f]{26}$/;

/** @param {string} id */
export const recordHref = (id) => href("verdict", { id });

/** @param {string | undefined} agent */
export const agentLink = (agent) => agent && link(href("timeline", { agent }), agent);

/** @param {string | undefined} agent @param {string | undefined} to */
export const parties = (agent, to) => [agentLink(agent), to && [muted(" → "), agentLink(to)]];

/** @param {string | undefined} rule */
export const ruleLink = (rule) => rule && link(href("feed", { rule }), rule);

/** A text with some of its parts marked. @param {string} text @param {string[]} parts @returns {Child} */
export function marked(text, parts) {
  const maxMarks = 200;
  /** @type {[number, number][]} */
  const spans = [];
  for (const part of new Set(parts.filter(Boolean))) {
    for (let at = text.indexOf(part); at >= 0 && spans.length < maxMarks; at = text.indexOf(part, at + part.length)) {
      spans.push([at, at + part.length]);
    }
  }
  const pieces = [];
  let done = 0;
  for (const [start, end] of spans.sort((a, b) => a[0] - b[0] || b[1] - a[1])) {
    if (end <= done) continue;
    pieces.push(text.slice(done, start), h("mark", "", text.slice(Math.max(start, done), end)));
    done = end;
  }
  return [pieces, text.slice(done)];
}

/** @param {Verdict[]} verdicts */
export const verdictTable = (verdicts) =>
  table(
    verdicts,
    [
      ["Time (UTC)", (v) => time(v.time)],
      ["Verdict", (v) => badge(v.verdict)],
      ["Kind", (v) => muted(kinds[v.type])],
      ["Agent", (v) => parties(v.agent, v.to), "name"],
      ["What", (v) => stop(recordHref(v.audit_id), v.text), "wide mono"],
      ["Rule", (v) => ruleLink(v.rule) || h("span", "flag", v.note), "name"],
    ],
    (v) => toneOf(v.verdict),
  );

/** The events that made a Gate 3 pattern. @param {string[]} ids */
function earlier(ids) {
  const read = async (/** @type {string} */ id) => {
    /** @type {Paged<"verdicts", Verdict>} */
    const page = await get("/v1/verdicts", { type: "evaluations", audit_id: id, limit: 1 });
    return { id, verdict: page.verdicts.at(0) };
  };
  return load(
    () => Promise.all(ids.map(read)),
    (found) =>
      h(
        "ol",
        "steps",
        found.map(({ id, verdict: v }) =>
          h("li", "", v && [time(v.time), badge(v.verdict)], code(link(recordHref(id), oneLine(v?.text ?? id)))),
        ),
      ),
  );
}

const gates = ["Policy", "Gate 1", "Gate 2", "Gate 3"];

/** @param {Objection} o @param {boolean} withEarlier */
export const objection = (o, withEarlier) =>
  h(
    "div",
    "objection stack",
    row(badge(o.waiver ? "lifted" : o.verdict), h("strong", "", ruleLink(o.rule)), muted(gates[o.gate])),
    facts([
      ["Why", o.reason],
      ["Matched", o.matched && code(oneLine(o.matched))],
      ["Safer", o.safer !== "" && o.safer.split(/`([^`]+)`/).map((part, i) => (i % 2 ? code(part) : part))],
      ["Lifted by", o.waiver && code(o.waiver)],
      ["Earlier events", withEarlier && o.earlier?.length > 0 && earlier(o.earlier)],
    ]),
  );
