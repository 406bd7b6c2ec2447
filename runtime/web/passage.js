// What a passage holds: text, tables, and a figure's picture.

import { download } from "./api.js";
import { element, marked, paragraph } from "./dom.js";

/** A header, its rule, and the rows under it. */
const TABLE = /(^.*\|.*\n[ \t:|-]*(?:-[ \t:]*\||\|[ \t:]*-)[ \t:|-]*$(?:\n.*\|.*)*)/m;

/** @param {string} id */
export function picture(id) {
  const image = element("img", { alt: "The cited figure" });
  image.addEventListener("load", () => URL.revokeObjectURL(image.src));
  download(`/api/figures/${encodeURIComponent(id)}`).then(
    (file) => (image.src = URL.createObjectURL(file)),
    (error) => image.replaceWith(paragraph("quiet", `The figure cannot be shown: ${error.message}`)),
  );
  return image;
}

/** @param {string} line @param {"th" | "td"} tag @param {string} quote */
function row(line, tag, quote) {
  const isQuoted = line.includes(quote);
  const cell = (/** @type {string} */ written) => {
    const text = written.trim().replaceAll("\\|", "|");
    return element(tag, {}, isQuoted && text ? element("mark", {}, text) : text);
  };
  const cells = line.trim().replace(/^\||(?<!\\)\|$/g, "").split(/(?<!\\)\|/);
  return element("tr", {}, ...cells.map(cell));
}

/** @param {string} text @param {string} quote */
function table(text, quote) {
  const [header = "", , ...lines] = text.split("\n");
  const body = element("tbody", {}, ...lines.map((line) => row(line, "td", quote)));
  const whole = element("table", { dir: "auto" }, element("thead", {}, row(header, "th", quote)), body);
  return element("div", { class: "scrolling", tabindex: 0, role: "region", "aria-label": "Table" }, whole);
}

/** The passage, with the quote or its row marked. @param {string} passage @param {string} quote */
export function textAndTables(passage, quote) {
  // Every second piece is a table.
  return passage.split(TABLE).map((piece, index) => {
    if (index % 2) return table(piece, quote);
    return piece.trim() && paragraph("lines", ...marked(piece.trim(), [quote].filter(Boolean)));
  });
}
