// One record of any stream.

import { can, get, path, queryText, Refusal, send, whileHere } from "./api.js";
import { decision } from "./approvals.js";
import { h } from "./dom.js";
import { agentLink, auditID, kinds, marked, objection, parties, recordHref } from "./records.js";
import {
  badge,
  code,
  download,
  empty,
  facts,
  heading,
  href,
  link,
  linkButton,
  load,
  muted,
  padded,
  panel,
  stack,
  time,
} from "./ui.js";

/** The tables that may hold a record, by the code of its stream in its id. @type {Record<string, string[]>} */
const tables = {
  "00": ["policy_changes"],
  "01": ["evaluations", "scope_checks", "failed_logins"],
  "02": ["messages"],
  "04": ["calls"],
  "05": ["delegations"],
  "06": ["blocks"],
};

/** Each table's columns of text, and those that name who acted and towards whom. @type {Record<string, {texts: string[], who?: string[]}>} */
const shapes = {
  evaluations: { texts: ["command", "context"], who: ["agent"] },
  scope_checks: { texts: ["command", "reason"], who: ["agent"] },
  messages: { texts: ["content", "extra"], who: ["sender", "recipient"] },
  calls: { texts: ["request", "reply", "cause"], who: ["caller", "agent"] },
  delegations: { texts: ["capability"], who: ["agent", "callee"] },
  blocks: { texts: ["content"], who: ["author"] },
  policy_changes: { texts: ["resource"] },
  rejected: { texts: ["cause"] },
  failed_logins: { texts: ["cause"] },
};

// These are shown elsewhere on the page, or only under "The whole row".
const unlisted =
  /^(audit_id|tenant|verdict|allowed|gate|rules?|matched|reason|earlier|waivers|approval_id|chain|record|credentials|subjects|(hit|log)_\w+)$/;

/** @type {Record<string, string>} */
const titles = { cwd: "Folder", hmac_verified: "Signature verified" };

/** @param {string} name */
const titled = (name) =>
  titles[name] ??
  name[0].toUpperCase() +
    name
      .slice(1)
      .replaceAll("_", " ")
      .replace(/\bid(s?)\b/, "ID$1");

/** Where a column's value leads. @type {Record<string, (value: string) => string>} */
const leads = {
  session: (session) => href("timeline", { session }),
  task_id: (task) => href("timeline", { task }),
  tasks: (task) => href("timeline", { task }),
  key_id: (credential) => href("timeline", { credential }),
  credential_id: (credential) => href("delegations", { credential }),
  credential_ids: (credential) => href("delegations", { credential }),
  root: (root) => href("delegations", { root }),
  delegation: recordHref,
  block: (block) => href("lace", { block }),
  block_hash: (block) => href("lace", { block }),
  parents: (block) => href("lace", { block }),
};

/** @param {string} column @param {unknown} value @returns {Child} */
function cell(column, value) {
  if (Array.isArray(value)) return value.length > 0 && value.map((each) => h("div", "", cell(column, each)));
  if (value === "" || value === null || value === 0) return null;
  if (typeof value === "boolean") return value ? "yes" : "no";
  return code(column in leads ? link(leads[column](String(value)), String(value)) : String(value));
}

/** A table has only the ruling objection, and the OCSF record has them all. @param {string} type @param {Row} row @returns {Promise<Objection[]>} */
async function objectionsOf(type, row) {
  const query = queryText({ format: "ocsf", type, audit_id: row.audit_id, from: row.time });
  const lines = await (await send("GET", `/v1/audit/export${query}`, { signal: whileHere() })).text();
  const records = lines.split("\n").flatMap((line) => (line ? [JSON.parse(line)] : []));
  return records.find((record) => record.unmapped?.objections)?.unmapped.objections ?? [];
}

/** @param {string} id @returns {Promise<Approval | null>} */
const approvalOf = (id) =>
  get(path`/v1/approvals/${id}`).catch((error) => {
    if (error instanceof Refusal && error.status === 404) return null; // it closed long ago
    throw error;
  });

/** @param {string} id */
async function find(id) {
  for (const type of [...(tables[id.slice(4, 6)] ?? []), "rejected"]) {
    /** @type {Paged<"events", Row>} */
    const page = await get("/v1/audit", { type, audit_id: id, limit: 1 });
    for (const row of page.events) {
      const [objections, approval] = await Promise.all([
        row.verdict ? objectionsOf(type, row) : [],
        row.approval_id ? approvalOf(String(row.approval_id)) : null,
      ]);
      return { type, row, objections, approval };
    }
  }
  return null;
}

/** A guardrail's find is masked in the log, so its placeholder is what is marked. @param {Row} row */
function placeholders(row) {
  const found = /** @type {string[]} */ (row.hit_kinds).map((kind) => `[${kind.toUpperCase()}]`);
  const secrets = `${row.request} ${row.reply}`.match(/__MASKED_[\w-]+?__/g) ?? [];
  return found.length ? [...found, ...secrets, "[REDACTED]"] : [];
}

/** @param {NonNullable<Awaited<ReturnType<typeof find>>>} record */
function show({ type, row, objections, approval }) {
  const { texts, who = [] } = shapes[type];
  const id = row.audit_id;
  const [agent, to] = who.map((column) => String(row[column]));
  const marks = type === "calls" ? placeholders(row) : objections.map((o) => o.matched);
  const kind = titled(kinds[type] ?? type.replace(/s$/, ""));
  const listed = Object.keys(row).filter((column) => !unlisted.test(column) && !texts.includes(column));
  const details = facts(
    listed.map((column) => [
      titled(column),
      who.includes(column) ? agentLink(String(row[column])) : cell(column, row[column]),
    ]),
  );
  const said = texts.map((column, i) => {
    const text = String(row[column]);
    return (
      text && panel(titled(column), h("pre", i ? "text" : "text lead", marked(text, column === "context" ? [] : marks)))
    );
  });
  const reasons = objections.length ? objections.map((o) => objection(o, true)) : padded(muted("No rule objected."));
  return [
    heading(
      [
        badge(row.verdict ?? (row.allowed === undefined ? "" : row.allowed ? "allow" : "block")),
        h("span", "", kind, agent && [" from ", parties(agent, to)]),
      ],
      [time(row.time), " UTC · ", code(id)],
      linkButton(href("timeline", { id }), "Related events"),
      type === "delegations" && linkButton(href("delegations", { hop: id }), "Show in graph"),
      type === "blocks" && linkButton(href("lace"), "Open the lace"),
      linkButton(href("moment", { at: id }), "State at the time"),
      download("Download proof", path`/v1/audit/${id}/proof`, `${id}.proof.json`),
    ),
    h(
      "div",
      "columns lopsided",
      stack(
        said,
        row.verdict && panel("Objections", reasons),
        approval && panel("Approval", padded(decision(approval, can("approve")))),
        h("details", "panel", h("summary", "", "The whole row"), h("pre", "text", JSON.stringify(row, null, 2))),
      ),
      panel("Details", padded(details)),
    ),
  ];
}

/** @param {Record<string, string>} query */
export function verdict({ id = "" }) {
  const missing = (/** @type {Child} */ help) => [
    heading("Verdict", code(id)),
    panel("", empty("No verdict has this id", help)),
  ];
  if (!auditID.test(id)) return missing("An audit id is evt_ and 26 hex digits.");
  const help = [
    "It may be another tenant's, still be undecided, or be a step of a task. ",
    link(href("timeline", { id }), "Look for it in the log"),
  ];
  return load(
    () => find(id),
    (record) => (record ? show(record) : missing(help)),
  );
}
