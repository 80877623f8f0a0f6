// API keys, and webhooks with their deliveries.

import { all, can, change, get, path, session } from "./api.js";
import { h } from "./dom.js";
import { agentLink } from "./records.js";
import {
  badge,
  button,
  code,
  count,
  dialog,
  empty,
  field,
  heading,
  href,
  input,
  load,
  muted,
  notice,
  pager,
  panel,
  reload,
  row,
  select,
  showSecret,
  stop,
  table,
  tabs,
  time,
  toast,
} from "./ui.js";

const permissions = {
  evaluate: "ask for verdicts; all that an agent needs",
  read: "read policy, verdicts and SQL",
  approve: "approve and reject reviews",
  write: "change policy",
  metrics: "read the server's metrics and status; default tenant only",
  admin: "all of those, and manage keys",
};

/** @param {Promise<{key: string}>} request */
async function issue(request) {
  const { key } = await request;
  reload();
  showSecret("The key's token", key);
}

function createKey() {
  const boxes = Object.entries(permissions).map(([name, about]) =>
    h("label", "row", h("input", { type: "checkbox", name, checked: name === "evaluate" }), code(name), muted(about)),
  );
  /** @param {Record<string, string>} values */
  const work = ({ name, agent, days, ...ticked }) => {
    const expiresAt = days ? new Date(Date.now() + Number(days) * 86_400_000).toISOString() : null;
    return issue(change("POST", "/v1/keys", { name, agent, expiresAt, permissions: Object.keys(ticked) }));
  };
  const body = [
    field("Name", input("name", "", { required: true })),
    field("Bound to agent, so that it can't speak as another", input("agent")),
    h("fieldset", "", h("legend", "", "Permissions"), boxes),
    field(
      "Expires",
      select("days", "90", [
        ["1", "in a day"],
        ["30", "in 30 days"],
        ["90", "in 90 days"],
        ["", "never"],
      ]),
    ),
  ];
  dialog("New API key", body, { label: "Create", work });
}

/** @param {Key} key */
function keyActions({ id, name }) {
  const own = [
    name === "client.json" && " It is the server's own, which the CLI and hooks on its machine use.",
    id === session?.keyId && " You are signed in with it, so this session ends then too.",
  ];
  const rotate = () =>
    dialog(`Rotate ${name || id}?`, h("p", "", "It gets a new token, and the old one stops in an hour.", own), {
      label: "Rotate",
      work: () => issue(change("POST", path`/v1/keys/${id}/rotate`)),
    });
  const revoke = () =>
    dialog(`Revoke ${name || id}?`, h("p", "", "It stops at once, and for good.", own), {
      label: "Revoke",
      style: "danger",
      work: () => change("DELETE", path`/v1/keys/${id}`).then(reload),
    });
  return row(button("Rotate", rotate), button("Revoke", revoke, "danger"));
}

/** @param {Record<string, string>} query */
export function keys(query) {
  /** @param {Key} key */
  const expiry = ({ expiresAt }) =>
    expiresAt ? [time(expiresAt), " ", Date.parse(expiresAt) < Date.now() && badge("expired")] : muted("never");
  /** @param {Paged<"keys", Key>} page */
  const show = (page) => [
    panel(
      "",
      table(page.keys, [
        [
          "Name",
          (key) => [
            stop(href("timeline", { credential: key.id }), key.name || key.id),
            key.id === session?.keyId && muted(" (you)"),
          ],
          "wide",
        ],
        ["ID", (key) => muted(key.id), "mono"],
        ["Permissions", (key) => row(key.permissions.map(badge), key.monitor && badge("monitor"))],
        ["Bound to", (key) => agentLink(key.agent), "name"],
        ["May call", (key) => key.agents.join(", "), "name"],
        ["Created (UTC)", (key) => time(key.createdAt)],
        ["Expires", expiry],
        ["", keyActions],
      ]),
    ),
    pager("keys", query, page.nextCursor, "First", "More"),
  ];
  return [
    heading(
      "Keys",
      "Sluice stores only a hash of each token. A key's name leads to all that it sent.",
      can("admin") && button("New key", createKey, "primary"),
    ),
    load(() => get("/v1/keys", { cursor: query.cursor }), show),
  ];
}

/** @param {Webhook} hook @param {Record<string, string>} query */
function deliveries({ id, name }, query) {
  const status = query.status ?? "";
  /** @param {string} [delivery] without one, the dead letters */
  const redeliver = async (delivery) => {
    /** @type {{queued: number, more: boolean}} */
    const { queued, more } = await change("POST", path`/v1/webhooks/${id}/redeliver`, { id: delivery });
    toast(notice("allow", `Queued ${count(queued)} again.${more ? " There are more." : ""}`));
  };
  /** @param {Paged<"deliveries", Delivery>} page */
  const show = (page) =>
    page.deliveries.length === 0
      ? empty(`No ${status} deliveries`, "A webhook gets only what is decided after it was made.")
      : [
          table(page.deliveries, [
            ["Time (UTC)", (d) => time(d.createdAt)],
            ["Status", (d) => badge(d.status)],
            ["Event", (d) => d.event],
            ["ID", (d) => muted(d.id), "mono"],
            ["Attempts", (d) => d.attempts, "number"],
            ["Last answer", (d) => h("span", { title: d.error }, d.error || d.httpStatus), "wide"],
            ["Next try", (d) => d.nextAttemptAt && time(d.nextAttemptAt)],
            ["", (d) => can("write") && d.status !== "pending" && button("Send again", () => redeliver(d.id))],
          ]),
          (page.nextCursor || query.cursor) && h("footer", "", pager("webhooks", { ...query, id }, page.nextCursor)),
        ];
  /** @type {HTMLElement} */
  const list = load(() => get(path`/v1/webhooks/${id}/deliveries`, { status, cursor: query.cursor, limit: 50 }), show, {
    every: 5000,
    paused: () => list.querySelector("button:focus, tbody:hover") !== null,
  });
  return panel(
    `Deliveries to ${name || id}`,
    list,
    can("write") && status === "dead" && button("Send all again", () => redeliver()),
    tabs("Status", ["all", "pending", "delivered", "dead"], status || "all", (to) =>
      href("webhooks", { id, status: to === "all" ? "" : to }),
    ),
  );
}

/** @param {Webhook} hook */
async function test({ id }) {
  /** @type {Delivery} */
  const { status, httpStatus, error } = await change("POST", path`/v1/webhooks/${id}/test`);
  toast(
    status === "delivered"
      ? notice("allow", `The receiver answered ${httpStatus}.`)
      : notice("block", `It was not delivered: ${error || httpStatus}`),
  );
}

/** @param {Record<string, string>} query */
export function webhooks(query) {
  /** @param {Webhook[]} hooks */
  const show = (hooks) => {
    if (hooks.length === 0)
      return panel(
        "",
        empty("No webhooks yet", "Add one with ", code("sluice webhooks create --url URL --events evaluation.blocked")),
      );
    const chosen = hooks.find((hook) => hook.id === query.id) ?? hooks[0];
    const list = table(
      hooks,
      [
        [
          "Name",
          (hook) => [
            stop(href("webhooks", { id: hook.id }), hook.name || hook.id),
            " ",
            hook.disabled && badge("disabled"),
          ],
          "name",
        ],
        ["URL", (hook) => hook.url, "mono name"],
        ["Events", (hook) => muted(hook.events.join(", ")), "wide"],
        ["", (hook) => can("write") && button("Send a test", () => test(hook))],
      ],
      (hook) => (hook === chosen && hooks.length > 1 ? "chosen" : ""),
    );
    return [panel("", list), deliveries(chosen, query)];
  };
  return [heading("Webhooks", "Where alerts go, and whether they arrived."), load(() => all("webhooks"), show)];
}
