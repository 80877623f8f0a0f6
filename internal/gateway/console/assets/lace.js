import { get, path } from "./api.js";
import { h } from "./dom.js";
import { graph } from "./graph.js";
import { agentLink, recordHref } from "./records.js";
import {
  badge,
  code,
  counted,
  download,
  empty,
  heading,
  href,
  link,
  linkButton,
  load,
  muted,
  padded,
  pager,
  panel,
  row,
  time,
} from "./ui.js";

const pageSize = 60;

/** @param {Block} block */
const short = (block) => block.block_hash.slice(0, 8);

/** Gives each author a lane, and puts each block to the right of its parents. @param {Block[]} blocks oldest first @param {Map<string, string>} texts by audit id */
function draw(blocks, texts) {
  const byHash = new Map(blocks.map((block) => [block.block_hash, block]));
  /** @type {Map<string, number>} */
  const columns = new Map();
  /** @param {string} hash @returns {number} */
  const columnOf = (hash) => {
    const block = byHash.get(hash);
    if (block && !columns.has(hash)) columns.set(hash, 1 + Math.max(-1, ...block.parents.map(columnOf)));
    return columns.get(hash) ?? -1;
  };
  /** @type {import("./graph.js").Card[]} */
  const cards = [];
  /** @type {import("./graph.js").Lane[]} */
  const lanes = [];
  let first = 0;
  for (const name of new Set(blocks.map((block) => block.author))) {
    /** @type {Map<number, number>} */
    const taken = new Map();
    for (const block of blocks.filter((each) => each.author === name)) {
      const column = columnOf(block.block_hash);
      const place = taken.get(column) ?? 0;
      taken.set(column, place + 1);
      const tag = badge(block.fork ? "fork" : block.status === "waiting" ? "waiting" : "");
      const title = texts.get(block.audit_id) ?? short(block);
      cards.push({
        id: block.block_hash,
        column,
        row: first + place,
        title,
        about: [short(block), " · ", time(block.time)],
        tag,
        tone: block.fork ? "block fork" : "",
        to: recordHref(block.audit_id),
      });
    }
    const rows = Math.max(...taken.values());
    lanes.push({ name, row: first, rows });
    first += rows;
  }
  const edges = blocks.flatMap((block) =>
    block.parents.map((from) => ({ from, to: block.block_hash, style: block.fork ? "fork" : "" })),
  );
  const element = graph(cards, edges, lanes);
  requestAnimationFrame(() => element.scrollTo({ left: element.scrollWidth }));
  return element;
}

/** @param {Equivocation} proof */
function equivocation({ author, blocks }) {
  /** @returns {Promise<Block[]>} */
  const read = () => Promise.all(blocks.map((hash) => get(path`/v1/blocks/${hash}`)));
  /** @param {Block} block */
  const side = (block) =>
    padded(
      row(code(link(recordHref(block.audit_id), short(block))), muted(time(block.time), " UTC")),
      h("pre", "text quoted", JSON.stringify(block.content, null, 2)),
    );
  return panel(
    [badge("fork"), " ", agentLink(author), " signed both of these, and neither follows the other"],
    load(read, (pair) => h("div", "columns", pair.map(side))),
    download("Download proof", path`/v1/blocks/${blocks[0]}/proof`, "proof.jsonl"),
    download("Download keys", "/v1/lace/keys?past=true", "keys.json"),
  );
}

/** @param {string | undefined} cursor */
async function readLace(cursor) {
  /** @type {Lace} */
  const page = await get("/v1/lace", { limit: pageSize, cursor });
  const times = page.nodes.map((block) => Date.parse(block.time));
  const [from, to] = times.length
    ? [Math.min(...times), Math.max(...times) + 1].map((at) => new Date(at).toISOString())
    : [];
  // The graph has no content. It is drawn with hashes if the tables can't give that.
  /** @type {{verdicts: Verdict[]}} */
  const { verdicts } = await get("/v1/verdicts", { type: "blocks", from, to, limit: 5 * pageSize }).catch(() => ({
    verdicts: [],
  }));
  return { page, texts: verdicts.map((v) => /** @type {const} */ ([v.audit_id, v.text])) };
}

/** @param {string} hash @param {Record<string, string>} query */
function ancestry(hash, query) {
  /** @param {Paged<"blocks", Block>} page */
  const show = ({ blocks, nextCursor }) => [
    panel(
      `Block ${hash.slice(0, 8)} and its ancestors`,
      draw(blocks, new Map(blocks.map((block) => [block.audit_id, JSON.stringify(block.content).slice(0, 300)]))),
    ),
    pager("lace", query, nextCursor, "Start", "Later"),
  ];
  return load(() => get(path`/v1/blocks/${hash}/trail`, { limit: pageSize, cursor: query.cursor }), show);
}

/** @param {Record<string, string>} query */
export function lace(query) {
  const about = "Signed blocks, by author. Each stands to the right of those that it names.";
  if (query.block)
    return [heading("Blocklace", about, linkButton(href("lace"), "The whole lace")), ancestry(query.block, query)];
  /** @param {Awaited<ReturnType<typeof readLace>>} answer */
  const show = ({ page: { nodes, totals, nextCursor }, texts }) => {
    if (nodes.length === 0)
      return panel(
        "",
        empty(
          "No blocks yet",
          "Register an author with ",
          code("sluice authors create"),
          ", and send envelopes with ",
          code("sluice produce blocks"),
          ".",
        ),
      );
    const sums = `${counted(totals.blocks, "block")}, ${totals.waiting} waiting, ${counted(totals.equivocators, "equivocator")}`;
    return [
      panel(query.cursor ? "Older blocks" : "The newest blocks", draw(nodes, new Map(texts)), muted(sums)),
      pager("lace", query, nextCursor),
    ];
  };
  /** @param {Paged<"equivocations", Equivocation>} page */
  const proofs = (page) => [
    page.equivocations.map(equivocation),
    page.nextCursor && h("p", "muted", "For the others, run ", code("sluice lace equivocations"), "."),
  ];
  return [
    heading("Blocklace", about),
    load(() => readLace(query.cursor), show),
    load(() => get("/v1/lace/equivocations", { limit: 10 }), proofs),
  ];
}
