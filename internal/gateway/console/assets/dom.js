// Every element is made here, and text only ever becomes text nodes.

/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => unknown)>} Attributes */

// Control and format characters could hide or reorder what an agent wrote. Lines and tabs can't.
const unseen = /((?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}])/gu;

/** @param {string} character */
function spell(character) {
  const code = character.codePointAt(0) ?? 0;
  return code < 0x100 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u{${code.toString(16)}}`;
}

/** Spells out unseen characters, for places that can hold no element. @param {string} text */
export const plain = (text) => text.replace(unseen, spell);

/** Where lines run together, a second command could pass for part of a comment. @param {string} text */
export const oneLine = (text) => text.replaceAll("\n", " ↵ ");

/** @param {ParentNode} parent @param {Child} child */
function add(parent, child) {
  if (Array.isArray(child)) {
    for (const each of child) add(parent, each);
  } else if (child instanceof Node) {
    parent.append(child);
  } else if (child || child === 0) {
    for (const [i, part] of String(child).split(unseen).entries()) {
      if (part) parent.append(i % 2 ? h("span", "escape", spell(part)) : part);
    }
  }
}

/** Replaces an element's children. @template {Element} E @param {E} element @param {Child[]} children */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  add(fragment, children);
  element.replaceChildren(fragment);
  return element;
}

/** @template {Element} E @param {E} element @param {string | Attributes} attributes @param {Child[]} children */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value || value === 0) element.setAttribute(name, value === true ? "" : plain(String(value)));
  }
  add(element, children);
  return element;
}

/**
 * Makes an element. A string in place of its attributes is its class.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string | Attributes} attributes @param {Child[]} children
 */
export const h = (tag, attributes = "", ...children) => build(document.createElement(tag), attributes, children);

/** @param {keyof SVGElementTagNameMap} tag @param {Attributes} attributes @param {Child[]} children */
export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** The content policy forbids the style attribute. @template {HTMLElement} E @param {E} element @param {Partial<CSSStyleDeclaration>} style */
export function styled(element, style) {
  Object.assign(element.style, style);
  return element;
}
