// A quote under an answer, and the passage that it opens.

import { button } from "./actions.js";
import { byId, element, fill, find, setText } from "./dom.js";
import { addressOf, downloadButton, printedPage } from "./originals.js";
import { figure, textAndTables } from "./passage.js";
import { fileName, joined } from "./words.js";

const dialog = find("passage", HTMLDialogElement);

/** @param {Citation} citation @param {Citation[]} all The answer's. Those in the same passage are marked too. */
function openPassage(citation, all) {
  const { source, title, place, date, quote, passage } = citation;
  const quotes =
    all.filter((other) => other.source === source && other.passage === passage).map((other) => other.quote);
  setText("passage-name", fileName(source));
  setText("passage-origin", joined(title, place, date && `changed ${date}`));
  const link = element("a", { class: "button", href: addressOf(source) }, "Open the document");
  link.addEventListener("click", () => dialog.close());
  fill(byId("passage-actions"), link, downloadButton(source));
  fill(byId("passage-page"), citation.figure ? figure(citation.figure, "The cited figure") : printedPage(citation));
  fill(byId("passage-text"), ...textAndTables(passage || quote, quotes));
  dialog.showModal();
  dialog.querySelector("mark")?.scrollIntoView({ block: "nearest" });
}

/** @param {Citation[]} citations */
export function citationButtons(citations) {
  return citations.map((citation) => {
    const kind = citation.figure ? "picture" : null;
    const origin = element("span", { class: "origin" }, joined(fileName(citation.source), citation.place, kind));
    const made =
      button(origin, () => openPassage(citation, citations), { class: "citation", "aria-haspopup": "dialog" });
    const isRow = citation.quote.startsWith("|");
    const quote = isRow
      ? joined(...citation.quote.split(/(?<!\\)\|/).map((cell) => cell.trim().replaceAll("\\|", "|")))
      : citation.quote;
    if (quote) made.append(element("q", { dir: "auto" }, quote));
    return made;
  });
}

byId("close-passage").addEventListener("click", () => dialog.close());
// Only the backdrop has the dialog itself as its target.
dialog.addEventListener("mousedown", (event) => event.target === dialog && dialog.close());
