import { can, change, path } from "./api.js";
import { h } from "./dom.js";
import { button, dialog, field, input, notice, reload } from "./ui.js";

/** @param {Freeze} freeze */
export function frozen({ id, agent, reason }) {
  const work = () => change("DELETE", path`/v1/freezes/${id}`).then(reload);
  const confirm = () =>
    dialog(`Unfreeze ${agent || "every agent"}?`, h("p", "", "Requests are judged as usual again."), {
      label: "Unfreeze",
      work,
    });
  return notice(
    "review",
    [h("strong", "", agent || "Every agent", " is frozen. "), reason],
    can("write") && button("Unfreeze", confirm),
  );
}

/** @param {string} agent */
export function freezeButton(agent) {
  const body = () => [
    h(
      "p",
      "",
      "All that it asks for or sends is blocked until you unfreeze it. A command that is already running goes on.",
    ),
    field("Reason, which the agent is told", input("reason")),
  ];
  /** @param {Record<string, string>} values */
  const work = ({ reason }) => change("POST", "/v1/freezes", { agent, reason }).then(reload);
  return (
    can("write") &&
    button(
      "Freeze agent",
      () => dialog(`Freeze ${agent}?`, body(), { label: "Freeze", style: "danger", work }),
      "danger",
    )
  );
}
