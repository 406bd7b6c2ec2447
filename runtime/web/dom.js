// Building elements. A string always becomes a text node, and never markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number>} Attributes */

/** @type {WeakMap<HTMLElement, Map<string, HTMLElement>>} */
const drawnItems = new WeakMap();

/** @param {Child[]} children */
const present = (children) => /** @type {(Node | string)[]} */ (children.filter(Boolean));

/** @template {Element} Made @param {Made} made @param {Attributes} attributes @param {Child[]} children */
function complete(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...present(children));
  return made;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} [attributes] @param {Child[]} children
 */
export function element(tag, attributes = {}, ...children) {
  return complete(document.createElement(tag), attributes, children);
}

/** @param {keyof SVGElementTagNameMap} tag @param {Attributes} attributes @param {Child[]} children */
export function shape(tag, attributes, ...children) {
  return complete(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} classes @param {Child[]} children */
export const box = (classes, ...children) => element("div", { class: classes }, ...children);

/** @param {string} classes @param {Child[]} children */
export const paragraph = (classes, ...children) => element("p", { class: classes, dir: "auto" }, ...children);

/** @param {string} text @param {"good" | "warning" | "bad" | ""} [tone] */
export const badge = (text, tone = "") => element("span", { class: `badge ${tone}` }, text);

/** @param {string} label @param {Child[][]} rows */
export function list(label, rows) {
  return element("ul", { class: "list", "aria-label": label }, ...rows.map((row) => element("li", {}, ...row)));
}

/** @param {[string, Child][]} pairs */
export function terms(pairs) {
  const entries = pairs.flatMap(([term, value]) => [element("dt", {}, term), element("dd", { dir: "auto" }, value)]);
  return element("dl", {}, ...entries);
}

/** The text, with each of `parts` marked where it first occurs. @param {string} text @param {string[]} parts */
export function marked(text, parts) {
  /** @type {Child[]} */
  const pieces = [];
  let end = 0;
  for (const part of parts.filter(Boolean)) {
    const start = text.indexOf(part, end);
    if (start < 0) continue;
    pieces.push(text.slice(end, start), element("mark", {}, part));
    end = start + part.length;
  }
  return [...pieces, text.slice(end)];
}

/** @template {HTMLElement} Kind @param {string} id @param {new () => Kind} kind */
export function find(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`The page has no ${kind.name} #${id}.`);
  return found;
}

/** @param {string} id */
export const byId = (id) => find(id, HTMLElement);

/** Leaves the same text alone, so that a live region does not repeat it. @param {string} id @param {string} text */
export function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

export function focusHeading() {
  const heading = document.querySelector("section:not([hidden]) h1");
  if (heading instanceof HTMLElement) heading.focus({ preventScroll: true });
}

/**
 * Replaces the children. The focus goes to the control that takes the focused one's place.
 * @param {HTMLElement} parent @param {Child[]} children
 */
export function fill(parent, ...children) {
  const controls = () => [...parent.querySelectorAll("a, button, input, summary")];
  const focused = document.activeElement;
  const place = controls().findIndex((control) => control === focused);
  parent.replaceChildren(...present(children));
  if (focused instanceof HTMLElement && parent.contains(focused)) return focused.focus({ preventScroll: true });
  if (place < 0) return;
  const successor = controls()[place] ?? controls().at(-1);
  if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
  else focusHeading();
}

/**
 * Draws a list anew, but keeps the element of each item that has not changed, with whatever has been typed into it.
 * @template Item
 * @param {HTMLElement} parent @param {Item[]} items @param {(item: Item) => HTMLElement} draw @param {Child} whenEmpty
 */
export function redraw(parent, items, draw, whenEmpty) {
  const before = drawnItems.get(parent);
  const now = new Map(items.map((item) => [JSON.stringify(item), before?.get(JSON.stringify(item)) ?? draw(item)]));
  drawnItems.set(parent, now);
  fill(parent, ...now.values(), !items.length && whenEmpty);
}
