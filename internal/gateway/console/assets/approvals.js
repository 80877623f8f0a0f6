import { can, change, get, path } from "./api.js";
import { fill, h } from "./dom.js";
import { agentLink, marked, objection, recordHref } from "./records.js";
import {
  badge,
  button,
  code,
  empty,
  facts,
  heading,
  input,
  link,
  load,
  muted,
  padded,
  pager,
  panel,
  problem,
  row,
  stack,
  time,
} from "./ui.js";

/** An approval's status, with the controls that it allows. @param {Approval} approval @param {boolean} mayDecide */
export function decision(approval, mayDecide) {
  const box = h("div", { class: "stack decision", tabindex: "-1" });
  const trouble = h("div", "trouble");
  const reason = input("reason", "", { placeholder: "Reason, for the record", "aria-label": "Reason", class: "grow" });
  /** @param {string} verb */
  const decide = (verb) => async () => {
    try {
      show(await change("POST", path`/v1/approvals/${approval.id}/${verb}`, { reason: reason.value }));
      box.focus();
      dispatchEvent(new Event("decided"));
    } catch (error) {
      fill(trouble, problem(error));
    }
  };
  /** @param {Approval} now */
  const show = ({ status, decidedBy, note, expiresAt }) => {
    box.dataset.status = status;
    const pending = status === "pending";
    const until = expiresAt && [
      pending ? "Expires at " : "The agent may run it once, until ",
      time(expiresAt),
      " UTC.",
    ];
    const state = row(badge(status), muted(until, decidedBy && [" Decided by ", code(decidedBy), "."]), note);
    const controls = mayDecide
      ? row(reason, button("Reject", decide("reject"), "danger"), button("Approve", decide("approve"), "primary"))
      : muted("Deciding needs a key with the approve permission.");
    const takeBack = mayDecide && status === "approved" && expiresAt && row(button("Take it back", decide("reject")));
    return fill(box, state, pending ? controls : takeBack, fill(trouble));
  };
  return show(approval);
}

/** @param {Approval} a */
function card(a) {
  const context = facts([
    ["Folder", a.cwd && code(a.cwd)],
    ["Session", a.session],
    ["Tool", a.tool],
    ["Task", a.taskId && code(a.taskId)],
    ["Agent says", a.context && h("div", "bounded", a.context)],
  ]);
  const matched = a.objections.map((o) => o.matched);
  const element = panel(
    [agentLink(a.agent), " asks to run"],
    [
      h("pre", "text lead", marked(a.command, matched)),
      h(
        "div",
        "columns lopsided",
        h(
          "div",
          "",
          a.objections.map((o) => objection(o, can("read"))),
        ),
        padded(context),
      ),
      h("footer", "", decision(a, can("approve"))),
    ],
    muted(time(a.createdAt), " UTC"),
    can("read") && link(recordHref(a.id), "Details"),
  );
  element.classList.add("stop", "approval");
  element.tabIndex = -1;
  return element;
}

/** @param {Record<string, string>} query */
export function approvals(query) {
  // Cards are only ever added at the end, so that none moves under a finger that is about to approve.
  /** @type {Map<string, HTMLElement>} */
  const cards = new Map();
  const list = stack();
  /** @param {Paged<"approvals", Approval>} page */
  const update = (page) => {
    for (const approval of page.approvals) {
      if (!cards.has(approval.id)) cards.set(approval.id, list.appendChild(card(approval)));
    }
    for (const [id, element] of cards) {
      const open = element.querySelector("[data-status=pending]:not(:has([aria-busy]))");
      if (open && !page.approvals.some((a) => a.id === id))
        open.replaceWith(h("div", "stack decision muted", "It was decided elsewhere, or it expired."));
    }
    const help = ["A command that gets ", badge("review"), " waits here for a person. New ones appear by themselves."];
    return [
      cards.size === 0 && panel("", empty("Nothing is waiting", help)),
      pager("approvals", query, page.nextCursor, "Oldest", "Newer"),
    ];
  };
  return [
    heading("Approvals", "Reviews that wait for a person, oldest first. An approval lets the command run once."),
    list,
    load(() => get("/v1/approvals", { limit: 25, cursor: query.cursor }), update, { every: 3000 }),
  ];
}
