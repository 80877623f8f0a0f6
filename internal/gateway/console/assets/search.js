import { get } from "./api.js";
import { agentLink, recordHref, ruleLink } from "./records.js";
import {
  badge,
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
  panel,
  select,
  stop,
  table,
  time,
  toneOf,
} from "./ui.js";

/** @param {Record<string, string>} query */
export function search({ q = "", among }) {
  const everywhere = link(href("feed", { q }), "every verdict with these words");
  /** @param {{results: Hit[], warning?: string}} answer */
  const show = ({ results, warning }) => [
    warning && notice("review", `Found by words alone: ${warning}`),
    results.length === 0
      ? panel(
          "",
          empty("No command matches", "Messages, calls and blocks are not searched here. List ", everywhere, "."),
        )
      : panel(
          "Distinct commands, best first",
          table(
            results,
            [
              ["Match", (hit) => muted(`${hit.score.toFixed(2)} ${hit.match}`)],
              ["Verdict", ({ document: d }) => badge(d.verdict)],
              ["Agent", ({ document: d }) => agentLink(d.agent), "name"],
              ["Command", ({ document: d }) => stop(recordHref(d.audit_id), d.command.slice(0, 300)), "wide mono"],
              ["Rule", ({ document: d }) => ruleLink(d.reason), "name"],
              ["Time (UTC)", ({ document: d }) => time(d.time)],
            ],
            (hit) => toneOf(hit.document.verdict),
          ),
          muted("Or list ", everywhere),
        ),
  ];
  const examples = ["privilege escalation", "customer data", "delete files"].map((example, i) => [
    i > 0 && ", ",
    link(href("search", { q: example }), example),
  ]);
  return [
    heading("Search", "Commands, by their meaning and by their words."),
    filters(
      "search",
      "Search",
      field("Look for", input("q", q, { "data-first": !q, required: true }), "grow"),
      field(
        "Among",
        select("among", among, [
          ["", "all commands"],
          ["attacks", "those not allowed"],
        ]),
      ),
    ),
    q
      ? load(() => get(among === "attacks" ? "/v1/search/attacks" : "/v1/search/audit", { q, k: 30 }), show)
      : panel("", empty("Describe what you are looking for", "For example: ", examples)),
  ];
}
