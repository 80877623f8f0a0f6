// Draws cards on a grid, with curves between them. The cards are links, so a graph can be walked by keyboard.

import { h, oneLine, styled, svg } from "./dom.js";

/**
 * @typedef {{id: string, column: number, row: number, title: string, about: Child, tag?: Child, tone?: string, to?: string}} Card
 * @typedef {{from: string, to: string, style?: string}} Edge
 * @typedef {{name: string, row: number, rows: number}} Lane
 */

const size = { width: 184, height: 50, across: 216, down: 62, margin: 18, label: 22 };

/** @param {Card[]} cards @param {Edge[]} edges @param {Lane[]} lanes */
export function graph(cards, edges, lanes = []) {
  const { width, height, across, down, margin, label } = size;
  const top = (/** @type {number} */ row) =>
    row * down + label * lanes.filter((lane) => lane.row <= row).length + (lanes.length ? 6 : margin);
  const places = new Map(cards.map((card) => [card.id, { x: margin + card.column * across, y: top(card.row) }]));
  const far = (/** @type {"x" | "y"} */ axis) => Math.max(...[...places.values()].map((place) => place[axis])) + margin;
  const extent = { width: far("x") + width, height: far("y") + height };
  const curves = edges.map(({ from, to, style }) => {
    const [a, b] = [places.get(from), places.get(to)];
    if (!a || !b) return null;
    const [x1, y1, x2, y2] = [a.x + width, a.y + height / 2, b.x, b.y + height / 2];
    const bend = (across - width) / 2;
    // An edge runs level until the last gap, where no card is in its way.
    return svg("path", {
      class: style,
      d: `M${x1} ${y1}H${Math.max(x1, x2 - 2 * bend)}C${Math.max(x1 + bend, x2 - bend)} ${y1} ${x2 - bend} ${y2} ${x2} ${y2}`,
    });
  });
  const bands = lanes.map(({ name, row, rows }) =>
    styled(h("div", "lane", h("span", "", name)), {
      top: `${top(row) - label - 6}px`,
      height: `${rows * down + label}px`,
    }),
  );
  const nodes = cards.map(({ id, title, about, tag, tone = "", to }) => {
    const attributes = { class: `card ${tone} ${to ? "stop" : ""}`, href: to, title };
    const card = h(
      to ? "a" : "div",
      attributes,
      h("strong", "", oneLine(title)),
      h("div", "", h("span", "muted", about), tag),
    );
    return styled(card, {
      left: `${places.get(id)?.x}px`,
      top: `${places.get(id)?.y}px`,
      width: `${width}px`,
      height: `${height}px`,
    });
  });
  const canvas = h("div", "canvas", bands, svg("svg", { ...extent, "aria-hidden": "true" }, curves), nodes);
  return h("div", "graph", styled(canvas, { width: `${extent.width}px`, height: `${extent.height}px` }));
}
