import { get } from "./api.js";
import { graph } from "./graph.js";
import { recordHref } from "./records.js";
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
  pager,
  panel,
  toneOf,
} from "./ui.js";

const maxActions = 8; // under one hop

/** @template T @param {T[]} items @param {(item: T) => string} keyOf */
function grouped(items, keyOf) {
  /** @type {Map<string, T[]>} */
  const groups = new Map();
  for (const item of items) (groups.get(keyOf(item)) ?? groups.set(keyOf(item), []).get(keyOf(item)))?.push(item);
  return groups;
}

/** @param {Authority} node @returns {{about: string, to?: string}} */
function describe({ id, kind, agent, callee, scope }) {
  if (kind === "root") return { about: "root", to: href("delegations", { root: id }) };
  if (kind === "credential") return { about: scope?.join(", ") ?? "", to: href("timeline", { credential: id }) };
  if (kind === "hop")
    return { about: `used by ${agent || "a caller"}${callee ? ` → ${callee}` : ""}`, to: recordHref(id) };
  if (kind === "action") return { about: agent ?? "", to: recordHref(id) };
  return { about: "an earlier hop's record" };
}

/** Lays authority out as a tree. @param {Delegations} answer */
function draw({ nodes, edges }) {
  const byID = new Map(nodes.map((node) => [node.id, node]));
  const grants = edges.filter((edge) => edge.kind !== "precedes");
  const below = grouped(grants, (edge) => edge.from);
  const followers = grouped(
    edges.filter((edge) => edge.kind === "precedes"),
    (edge) => edge.from,
  );
  /** @type {import("./graph.js").Card[]} */
  const cards = [];
  /** @type {import("./graph.js").Edge[]} */
  const lines = edges.map((edge) => ({ ...edge, style: edge.kind === "precedes" ? "dashed" : "" }));
  const placed = new Set();
  let rows = 0;
  /** @param {Authority} node @param {number} column @param {boolean} forked */
  const place = (node, column, forked) => {
    if (placed.has(node.id)) return;
    placed.add(node.id);
    const branches = followers.get(node.id)?.length ?? 0;
    const tag = [forked && badge("fork"), branches > 1 && badge(`forks in ${branches}`), badge(node.status)];
    const tone = forked ? "block fork" : toneOf(node.status ?? "");
    cards.push({ id: node.id, column, row: rows, title: node.label, tag, tone, ...describe(node) });
    const children = (below.get(node.id) ?? []).flatMap((edge) => byID.get(edge.to) ?? []);
    // Of many actions, those that were stopped matter most.
    const stoppedFirst = children.toSorted((a, b) => Number(a.status === "allow") - Number(b.status === "allow"));
    const left = new Set(node.kind === "hop" ? stoppedFirst.slice(maxActions) : []);
    const namesakes = grouped(children, (child) => child.label);
    const start = rows;
    for (const child of children.filter((each) => !left.has(each))) {
      place(
        child,
        column + 1,
        child.kind === "credential" &&
          (namesakes.get(child.label) ?? []).filter((each) => each.kind === child.kind).length > 1,
      );
    }
    if (left.size) {
      const id = `more:${node.id}`;
      cards.push({
        id,
        column: column + 1,
        row: rows++,
        title: counted(left.size, "more action"),
        about: "in the timeline",
        to: href("timeline", { id: node.id }),
      });
      lines.push({ from: node.id, to: id });
    }
    if (rows === start) rows++;
  };
  const granted = new Set(grants.map((edge) => edge.to));
  for (const node of nodes) if (!granted.has(node.id)) place(node, 0, false);
  return graph(cards, lines);
}

/** @param {Record<string, string>} query */
export function delegations(query) {
  const { credential, root, hop, cursor } = query;
  const nothing =
    credential || root || hop
      ? empty("No hop matches", link(href("delegations"), "Clear the filters"), " to see them all.")
      : empty(
          "No delegations yet",
          "Trust a root with ",
          code("sluice trusts create"),
          ", and use a chain with ",
          code("sluice delegate present"),
          ".",
        );
  /** @param {Delegations} answer */
  const show = (answer) => [
    answer.truncated &&
      notice("review", "These hops have more actions than the graph can hold. Each one's timeline has them all."),
    answer.nodes.length
      ? panel(
          "Root → credentials → hops → actions",
          draw(answer),
          muted("A dashed line leads to the next hop. A fork is one id signed twice, or one hop with several next."),
        )
      : panel("", nothing),
    pager("delegations", query, answer.nextCursor),
  ];
  return [
    heading("Delegations", "Who granted what to whom, and what was done under it."),
    filters(
      "delegations",
      "Filter",
      field("Credential ID or digest", input("credential", credential), "grow"),
      field("Root key", input("root", root), "grow"),
      field("Hop's audit ID", input("hop", hop), "grow"),
    ),
    load(() => get("/v1/delegations/graph", { credential, root, hop, cursor, limit: 30 }), show),
  ];
}
