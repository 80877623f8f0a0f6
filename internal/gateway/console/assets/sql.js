import { send, sessions, whileHere } from "./api.js";
import { fill, h } from "./dom.js";
import { editor } from "./editor.js";
import { auditID, recordHref } from "./records.js";
import {
  badge,
  button,
  count,
  counted,
  empty,
  form,
  heading,
  muted,
  notice,
  panel,
  problem,
  stack,
  stop,
  table,
} from "./ui.js";

const examples = {
  Findings: "SELECT time, agent, rule, verdict, reason, audit_id\nFROM findings\nORDER BY time DESC\nLIMIT 100",
  "Busiest agents":
    "SELECT agent, count() AS commands, countIf(NOT allowed) AS stopped\nFROM evaluations\nWHERE time >= now() - INTERVAL 1 DAY\nGROUP BY agent\nORDER BY commands DESC\nLIMIT 100",
  "Masked secrets":
    "SELECT time, agent, secrets, command, audit_id\nFROM evaluations\nWHERE notEmpty(secrets)\nORDER BY time DESC\nLIMIT 100",
  Tables: "SHOW TABLES",
  Columns: "DESCRIBE evaluations",
};

const maxRows = 1000;
const maxBytes = 8 << 20;

// The query is not in the address, so that no link can run one.
let last = examples.Findings;
sessions.addEventListener("change", () => {
  last = examples.Findings;
});

/** @param {Response} response */
function boundedText(response) {
  let size = 0;
  const limit = new TransformStream({
    transform(chunk, next) {
      size += chunk.length;
      if (size > maxBytes) next.terminate();
      else next.enqueue(chunk);
    },
  });
  return new Response(response.body?.pipeThrough(limit)).text().then((text) => {
    if (size > maxBytes) throw new Error("The result is over 8 MiB. Add a LIMIT, or run it with sluice sql.");
    return text;
  });
}

/** @param {string} text @returns {{meta: {name: string, type: string}[], data: string[][], exception?: string}} */
function parse(text) {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error("The query failed after its first rows. sluice sql tells why.");
  }
}

/** @param {string} query */
async function run(query) {
  const began = performance.now();
  // As strings, since JavaScript's numbers would round 64-bit ones.
  const response = await send("POST", "/v1/sql", {
    body: { query, format: "JSONCompactStrings" },
    signal: whileHere(),
  });
  const text = await boundedText(response);
  const took = muted(`${count(Math.round(performance.now() - began))} ms`);
  const behind =
    response.headers.has("Sluice-Behind") &&
    notice("review", "The tables are behind the log, so the newest rows are missing.");
  if (/\bFORMAT\s+\w+[\s;]*$/i.test(query)) return [behind, panel("Result", h("pre", "text tall", text), took)];
  const { meta, data, exception } = parse(text);
  if (exception) throw new Error(exception);
  const shown = data.slice(0, maxRows);
  /** @type {Parameters<typeof table<string[]>>[1]} */
  const columns = meta.map(({ name, type }, i) => [
    name,
    ({ [i]: value }) =>
      auditID.test(value) ? stop(recordHref(value), value) : name === "verdict" ? badge(value) : value,
    /^(U?Int|Float|Decimal)/.test(type)
      ? "mono number"
      : shown.some((row) => row[i]?.length > 40)
        ? "mono prose"
        : "mono",
  ]);
  const title =
    data.length > maxRows ? `The first ${count(maxRows)} of ${count(data.length)} rows` : counted(data.length, "row");
  return [
    behind,
    panel(title, data.length ? table(shown, columns) : empty("No rows", "The query ran, and nothing matched."), took),
  ];
}

export function sql() {
  const { area, element } = editor("Query", last);
  const results = stack();
  const go = h("button", "primary", "Run");
  area.toggleAttribute("data-first");
  area.addEventListener("input", () => {
    last = area.value;
  });
  const submit = async () => {
    if (go.ariaBusy) return;
    go.ariaBusy = "true";
    fill(results, await run(area.value).catch((error) => problem(error)));
    go.ariaBusy = null;
  };
  const choices = Object.entries(examples).map(([label, query]) => {
    const choose = () => {
      area.value = query;
      area.dispatchEvent(new Event("input"));
      return submit();
    };
    return button(label, choose, "quiet");
  });
  return [
    heading("SQL", "Read-only queries on the audit trail, in ClickHouse's dialect."),
    form(submit, "panel sql", element, h("footer", "row", go, h("span", "muted grow", "or Ctrl+Enter"), choices)),
    results,
  ];
}
