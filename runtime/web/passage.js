// What a passage or an answer holds: text, lists, tables and pictures. None of it is taken as HTML or as a link.

import { download } from "./api.js";
import { element, marked, paragraph } from "./dom.js";

const ITEM = /^ {0,3}(?:(\d{1,4})[.)]|[-*•]) (.*)/;

/** @typedef {{kind: "table" | "list" | "prose", lines: string[]}} Block */

/** The line under a table's header. @param {string} [line] */
const isRule = (line = "") => /^[ \t:|-]+$/.test(line) && line.includes("|") && line.includes("-");

/** @param {string} text @param {boolean} findsLists */
function blocksOf(text, findsLists) {
  /** @type {Block[]} */
  const blocks = [];
  const lines = text.split("\n");
  lines.forEach((line, index) => {
    const last = blocks.at(-1);
    if (last?.kind === "list" && !line.trim()) return;
    const isRow = line.includes("|") && (last?.kind === "table" || isRule(lines[index + 1]));
    const nextItem = lines[index + 1] || lines[index + 2];
    // A lone "12. March" is no list.
    const isItem = findsLists && ITEM.test(line) && (last?.kind === "list" || ITEM.test(nextItem ?? ""));
    const kind = isRow ? "table" : isItem ? "list" : "prose";
    if (last?.kind === kind) last.lines.push(line);
    else blocks.push({ kind, lines: [line] });
  });
  return blocks;
}

/** @param {string} path @param {Record<string, string>} attributes */
export function picture(path, attributes) {
  const image = element("img", attributes);
  image.addEventListener("load", () => URL.revokeObjectURL(image.src));
  download(path).then(
    (file) => (image.src = URL.createObjectURL(file)),
    (error) => image.replaceWith(paragraph("quiet", `The picture cannot be shown. ${error.message}`)),
  );
  return image;
}

/** @param {string} id @param {string} alt */
export const figure = (id, alt) => picture(`/api/figures/${encodeURIComponent(id)}`, { alt });

/** @param {string} line @param {"th" | "td"} tag @param {string[]} quotes */
function row(line, tag, quotes) {
  const isQuoted = quotes.some((quote) => quote && line.includes(quote));
  const cell = (/** @type {string} */ written) => {
    const text = written.trim().replaceAll("\\|", "|");
    return element(tag, {}, isQuoted && text ? element("mark", {}, text) : text);
  };
  const cells = line.trim().replace(/^\||(?<!\\)\|$/g, "").split(/(?<!\\)\|/);
  return element("tr", {}, ...cells.map(cell));
}

/** @param {string[]} rows @param {string[]} quotes */
function table([header = "", , ...lines], quotes) {
  const body = element("tbody", {}, ...lines.map((line) => row(line, "td", quotes)));
  const whole = element("table", { dir: "auto" }, element("thead", {}, row(header, "th", quotes)), body);
  return element("div", { class: "scrolling", tabindex: 0, role: "region", "aria-label": "Table" }, whole);
}

/**
 * Each item keeps its own number, since a quoted list may start at step 4.
 * @param {string[]} written @param {string[]} quotes
 */
function items(written, quotes) {
  const lines = written.flatMap((line) => [ITEM.exec(line)].filter((found) => found !== null));
  const bare = quotes.map((quote) => ITEM.exec(quote)?.[2] ?? quote);
  const made = lines.map(([, number, words = ""]) =>
    element("li", number ? { value: number } : { class: "bullet" }, ...marked(words, bare)));
  return element(lines[0]?.[1] ? "ol" : "ul", { class: "items", dir: "auto" }, ...made);
}

/** @param {string[]} lines @param {string[]} quotes */
function prose(lines, quotes) {
  const text = lines.join("\n").trim();
  const inOrder = quotes.toSorted((one, other) => text.indexOf(one) - text.indexOf(other));
  return text && paragraph("lines", ...marked(text, inOrder));
}

const DRAWERS = { table, list: items, prose };

/**
 * The text with its tables, and with the quotes or their rows marked.
 * @param {string} passage @param {string[]} quotes
 */
export const textAndTables = (passage, quotes) =>
  blocksOf(passage, false).map(({ kind, lines }) => DRAWERS[kind](lines, quotes));

/** The same with its lists too. @param {string} answer @param {string[]} doubtful */
export const formatted = (answer, doubtful) =>
  blocksOf(answer, true).map(({ kind, lines }) => DRAWERS[kind](lines, doubtful));
