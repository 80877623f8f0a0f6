import { all, get } from "./api.js";
import { h, oneLine } from "./dom.js";
import { freezeButton, frozen } from "./freezes.js";
import { agentLink, marked, parties, recordHref } from "./records.js";
import {
  badge,
  code,
  counted,
  empty,
  field,
  filters,
  heading,
  href,
  input,
  link,
  load,
  muted,
  notice,
  padded,
  pager,
  panel,
  ranges,
  row,
  select,
  since,
  stop,
  table,
  time,
  toneOf,
} from "./ui.js";

/** @type {Record<string, string>} */
const kinds = {
  evaluate: "command",
  send_message: "message",
  use_delegation: "delegation",
  verify_block: "lace block",
  append_block: "lace block",
};

/** @param {StoryEvent} e @param {Set<string>} cited the earlier events of the page's patterns */
function entry(e, cited) {
  const isPolicy = e.kind === "policy";
  const outcome = e.verdict || e.states?.at(-1)?.toLowerCase() || "";
  const objections = e.objections ?? [];
  const kind = e.stream === "calls" ? "A2A call" : (kinds[e.kind] ?? e.kind);
  const notes = objections.length
    ? objections.map((o) => h("p", "", h("strong", "", o.rule), o.waiver && ` (lifted by ${o.waiver})`, " ", o.reason))
    : e.findings?.map((finding) => h("p", "", h("strong", "", finding)));
  const text = marked(oneLine(e.text), e.stream === "actions" ? objections.map((o) => o.matched) : []);
  const tone = outcome === "allow" && notes?.length ? "review" : toneOf(outcome);
  return h(
    "li",
    isPolicy ? "policy" : tone,
    h(
      "a",
      { href: href("moment", { at: e.audit_id }), title: "The policy and the window as they stood" },
      time(e.time),
    ),
    h("i"),
    h("span", "", isPolicy ? muted(`v${e.policy_version}`) : badge(outcome)),
    muted(kind),
    h("span", "who", e.stream !== "deliveries" && parties(e.agent, e.to)),
    h(
      "div",
      "",
      h(
        "div",
        "what",
        code(stop(recordHref(e.audit_id), text)),
        cited.has(e.audit_id) && h("span", "flag", "part of a pattern"),
      ),
      notes,
    ),
  );
}

/** Agents to start from. */
const suggestions = () =>
  load(
    /** @returns {Promise<Summary>} */ () => get("/v1/verdicts/summary"),
    ({ agents }) => {
      const names = agents.map(({ name }, i) => [i > 0 && ", ", agentLink(name)]);
      const help = [
        "Name an agent, a session, a task, a credential or an audit id.",
        names.length > 0 && [h("br"), "Active in the last day: ", names],
      ];
      return panel("", empty("Whose story?", help));
    },
  );

/** @param {Record<string, string>} query */
export function timeline(query) {
  const { agent, session, task, credential, id, range, cursor } = query;
  const subject = agent || session || task || credential || id;
  /** @param {Paged<"events", StoryEvent>} page */
  const show = ({ events, nextCursor }) => {
    if (events.length === 0)
      return panel(
        "",
        empty("No event matches", "Names are exact, and all that are given must match. Try a longer range."),
      );
    const cited = new Set(events.flatMap((e) => e.objections?.flatMap((o) => o.earlier ?? []) ?? []));
    const list = h(
      "ol",
      "story",
      events.map((e) => entry(e, cited)),
    );
    return [
      panel(counted(events.length, "event"), list, muted("Oldest first, in UTC")),
      pager("timeline", query, nextCursor, "Start", "Later"),
    ];
  };
  /** @param {Freeze[]} freezes */
  const ownFreezes = (freezes) => freezes.filter((freeze) => [agent, ""].includes(freeze.agent)).map(frozen);
  return [
    heading(
      subject ? `Timeline of ${subject}` : "Timeline",
      "One story across all streams, with the policy changes in between.",
      agent && freezeButton(agent),
    ),
    filters(
      "timeline",
      "Show",
      field("Agent", input("agent", agent, { "data-first": !subject }), "grow"),
      field("Session", input("session", session), "grow"),
      field("Task", input("task", task), "grow"),
      field("Credential or key ID", input("credential", credential), "grow"),
      field("Audit ID", input("id", id), "grow"),
      field("Within", select("range", range, [["", "all time"], ...ranges])),
    ),
    agent && load(() => all("freezes"), ownFreezes),
    subject
      ? load(
          () => get("/v1/timeline", { agent, session, task, credential, id, from: since(range), cursor, limit: 200 }),
          show,
        )
      : suggestions(),
  ];
}

/** @param {Moment["windows"][number]} window */
const memory = ({ agent, session, all_sessions, facts }) =>
  panel(
    ["What Gate 3 remembered of ", agentLink(agent)],
    table(facts, [
      ["Time (UTC)", (fact) => time(fact.time)],
      ["Signal", (fact) => fact.kind],
      ["Subject", (fact) => stop(recordHref(fact.audit_id), fact.subject), "wide mono"],
    ]),
    muted(all_sessions ? "all sessions" : session ? `session ${session}` : "no session"),
  );

/** @param {Record<string, string>} query */
export function moment({ at = "", agent }) {
  /** @param {Moment} m */
  const show = (m) => [
    m.freezes.map((freeze) =>
      notice("review", [h("strong", "", freeze.agent || "Every agent", " was frozen. "), freeze.reason]),
    ),
    h(
      "div",
      "columns",
      h(
        "div",
        "stack",
        m.windows.length
          ? m.windows.map(memory)
          : panel("Gate 3", padded(muted("It remembered nothing of this agent."))),
      ),
      panel(`Policy version ${m.policy_version}`, h("pre", "text tall", m.policy), row(muted(time(m.time), " UTC"))),
    ),
  ];
  const about = at.startsWith("evt_")
    ? ["As ", code(link(recordHref(at), at)), " met it."]
    : "The policy, and an agent's windows.";
  return [
    heading("State at the time", about),
    filters(
      "moment",
      "Show",
      field("Audit ID, or a time in RFC 3339", input("at", at), "grow"),
      field("Agent, with a time", input("agent", agent)),
    ),
    load(() => get("/v1/timeline/moment", { at, agent }), show),
  ];
}
