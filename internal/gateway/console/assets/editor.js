import { fill, h } from "./dom.js";

/** A text area with line numbers, since errors name lines. Tab leaves it, as it does any field. @param {string} label @param {string} text */
export function editor(label, text) {
  const numbers = h("pre", { "aria-hidden": "true" });
  const area = h("textarea", { "aria-label": label, spellcheck: "false", wrap: "off", autocapitalize: "off" });
  const number = () =>
    fill(
      numbers,
      area.value
        .split("\n")
        .map((_, i) => i + 1)
        .join("\n"),
    );
  area.value = text;
  area.addEventListener("input", number);
  area.addEventListener("scroll", () => numbers.scrollTo(0, area.scrollTop));
  number();
  return { area, element: h("div", "editor", numbers, area) };
}
