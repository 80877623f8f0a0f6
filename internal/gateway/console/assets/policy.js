// The policy editor. Saving makes the requests that the plan lists, each under its own route's permission.

import { all, ask, can, change, get, Refusal, sessions } from "./api.js";
import { fill, h, oneLine } from "./dom.js";
import { editor } from "./editor.js";
import { agentLink, marked, recordHref } from "./records.js";
import {
  badge,
  button,
  code,
  count,
  counted,
  dialog,
  empty,
  facts,
  form,
  go,
  heading,
  link,
  load,
  muted,
  notice,
  padded,
  panel,
  problem,
  ranges,
  reload,
  row,
  select,
  showSecret,
  since,
  stack,
  time,
  toast,
} from "./ui.js";

const newPack = `pack: house-rules
about: Rules of our own.
rules:
  - id: no-direct-deploy
    verdict: review
    reason: Releases go through the pipeline.
    safer: Open a pull request.
    run:
      - deploy --now
    must: [deploy --now]
    must_not: [deploy --plan]
`;

/** Edits outlast a visit to another page, such as a backtest's example. @type {Map<string, string>} */
const drafts = new Map();
addEventListener("beforeunload", (event) => drafts.size > 0 && event.preventDefault());
sessions.addEventListener("change", () => drafts.clear());

/** @param {Step} step */
const difference = ({ title, diff }) =>
  h(
    "details",
    { open: diff.length <= 30, class: "change" },
    h("summary", "", title),
    h(
      "pre",
      "text",
      diff.map((line) => h("div", { "+": "added", "-": "removed" }[line[0]], line)),
    ),
  );

/** @param {BacktestGroup} g */
function group(g) {
  const agents = g.agents.map(({ agent, count: n }, i) => [i > 0 && ", ", agentLink(agent), ` (${count(n)})`]);
  const examples = g.examples.map((e) =>
    h(
      "li",
      "",
      time(e.time),
      code(link(recordHref(e.audit_id), marked(oneLine(e.text.slice(0, 300)), [e.matched ?? ""]))),
      e.because?.length ? h("span", "flag", "knock-on") : null,
    ),
  );
  return h(
    "div",
    "objection stack",
    row(badge(g.was), muted("→"), badge(g.now), h("strong", "", g.rule), muted(counted(g.count, "verdict"))),
    facts([
      ["Why", g.reason],
      ["Agents", [agents, g.other_agents > 0 && `, others (${count(g.other_agents)})`]],
      [
        "Knock-on",
        g.knock_on > 0 && `${count(g.knock_on)}, because an earlier verdict in their Gate 3 pattern changes`,
      ],
      ["Examples", h("ol", "steps", examples)],
    ]),
  );
}

/** @param {Backtest} b */
function outcome(b) {
  /** @type {[string, number, string][]} */
  const sums = [
    ["Newly blocked", b.newly_blocked, "block"],
    ["For review", b.newly_reviewed, "review"],
    ["Newly allowed", b.newly_allowed, "allow"],
    ["Refused", b.newly_refused, "block"],
    ["Unknown", b.unknown, "review"],
  ];
  const tiles = sums.map(([title, n, tone]) =>
    h("div", `sum ${n ? tone : ""}`, h("strong", "", count(n)), muted(title)),
  );
  const none = b.compared
    ? "No verdict would have differed."
    : "There were no verdicts in this range, so this shows nothing. Try a longer one.";
  const unknown =
    b.unknown > 0 &&
    padded(muted("Unknown verdicts rest on a judgement that was never made, or on text that the log does not hold."));
  return panel(
    "What it would have done",
    [h("div", "sums", tiles), b.groups.length ? b.groups.map(group) : padded(muted(none)), unknown],
    muted(`${counted(b.compared, "verdict")} compared`),
  );
}

/** @param {{policy: string, name: string}} proposal @returns {Promise<Step[]>} */
const plan = async (proposal) => /** @type {{changes: Step[]}} */ (await ask("/v1/policy/plan", proposal)).changes;

/** Makes the changes that were shown, and no others. @param {{policy: string, name: string}} proposal @param {Step[]} steps */
async function apply(proposal, steps) {
  const told = (/** @type {Step[]} */ list) => JSON.stringify(list.map(({ title, diff }) => [title, diff]));
  if (told(await plan(proposal)) !== told(steps)) {
    throw new Error("The policy has changed since the backtest, so nothing was saved. Run the backtest again.");
  }
  const secrets = [];
  try {
    for (const [i, { title, request }] of steps.entries()) {
      /** @type {Record<string, unknown>} */
      const answer = await change(request.method, request.path, request.body).catch((error) => {
        throw new Refusal(error.status, `${title}: ${error.message} (${i} of ${counted(steps.length, "change")} made)`);
      });
      const once = ["secret", "memberSecrets", "connection", ...(request.path === "/v1/keys" ? ["key"] : [])];
      for (const name of once.filter((each) => answer[each]))
        secrets.push(`${title}\n${name}: ${JSON.stringify(answer[name])}`);
    }
  } finally {
    if (secrets.length) showSecret("New secrets", secrets.join("\n\n"));
  }
}

/** @param {string} source its name among the drafts @param {string} name @param {string} saved */
function workbench(source, name, saved) {
  const { area, element } = editor("Policy, in YAML", drafts.get(source) ?? saved);
  const range = select("range", "7d", [
    ...ranges.map((each) => /** @type {[string, string]} */ ([each, `last ${each}`])),
    ["", "all time"],
  ]);
  range.ariaLabel = "History to try it on";
  const results = h("div", { class: "stack", "aria-live": "polite" });
  const run = h("button", "primary", "Backtest");
  /** @type {Step[]} */
  let steps = [];
  const proposal = () => ({ policy: area.value, name });
  const work = async () => {
    await apply(proposal(), steps);
    drafts.delete(source);
    toast(notice("allow", `Saved ${counted(steps.length, "change")}.`));
    reload();
  };
  const confirm = () => {
    const list = h(
      "ul",
      "bounded",
      steps.map(({ title, request }) => h("li", request.method === "DELETE" ? "removed" : "", title)),
    );
    dialog(
      `Make ${counted(steps.length, "change")}?`,
      [h("p", "", "They hold at once, for every agent of this tenant."), list],
      { label: "Save changes", work },
    );
  };
  const save = button("Save…", confirm);
  const discard = button("Discard edits", () => drafts.delete(source) && reload(), "quiet");
  const reset = () => {
    [save.disabled, discard.hidden, steps] = [true, !drafts.has(source), []];
    fill(
      results,
      panel(
        "",
        empty(
          "Backtest before you save",
          "Sluice decides history again under your edit, and shows each verdict that would differ. Nothing changes until you save.",
        ),
      ),
    );
  };
  area.addEventListener("input", () => {
    if (area.value === saved) drafts.delete(source);
    else drafts.set(source, area.value);
    reset();
  });
  const backtest = async () => {
    if (run.ariaBusy) return;
    const tried = proposal();
    reset();
    run.ariaBusy = "true";
    fill(results, h("div", "loading", "Deciding history again…"));
    const [planned, replayed] = await Promise.allSettled([
      plan(tried),
      ask("/v1/backtest", { ...tried, changesOnly: true, from: since(range.value) }),
    ]);
    run.ariaBusy = null;
    if (area.value !== tried.policy) return;
    if (planned.status === "rejected") return void fill(results, problem(planned.reason));
    steps = planned.value;
    // A policy that is invalid can't be saved. One that could not be replayed, as under a plan with no audit trail, can.
    save.disabled =
      !can("write") || steps.length === 0 || (replayed.status === "rejected" && replayed.reason.status === 400);
    fill(
      results,
      replayed.status === "fulfilled" ? outcome(replayed.value) : problem(replayed.reason),
      panel(
        "What saving would change",
        steps.length ? steps.map(difference) : padded(muted("Nothing: this is the policy as it stands.")),
      ),
    );
  };
  reset();
  const tools = h(
    "footer",
    "row",
    run,
    range,
    save,
    discard,
    !can("write") && muted("Saving needs the write permission."),
  );
  return h("div", "columns", form(backtest, "panel policy", element, tools), results);
}

/** @param {Record<string, string>} query */
export function policy({ edit = "" }) {
  /** @returns {Promise<[{policy: string, version: number}, {id: string, source: string}[]]>} */
  const read = () => Promise.all([get("/v1/policy"), all("packs")]);
  return load(read, ([file, packs]) => {
    const pack = packs.find(({ id }) => `pack:${id}` === edit);
    const source = select("edit", edit, [
      ["", "The policy file"],
      ...packs.map(({ id }) => /** @type {[string, string]} */ ([`pack:${id}`, `Pack ${id}`])),
      ["new", "A new rule pack"],
    ]);
    source.ariaLabel = "What to edit";
    source.addEventListener("change", () => go("policy", { edit: source.value }));
    const isFile = !pack && edit !== "new";
    const about = isFile
      ? "A section deletes whatever it does not list. One that you leave out is left alone."
      : "A pack adds rules, and replaces the pack of the same name.";
    return stack(
      heading("Policy", `Version ${file.version}. ${about}`, source),
      workbench(edit, pack?.id ?? "", isFile ? file.policy : (pack?.source ?? newPack)),
    );
  });
}
