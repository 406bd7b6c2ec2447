// A quote under an answer, and the passage that it opens.

import { button } from "./actions.js";
import { byId, element, fill, find, setText } from "./dom.js";
import { picture, textAndTables } from "./passage.js";
import { fileName, joined } from "./words.js";

const dialog = find("passage", HTMLDialogElement);

/** @param {Citation} citation */
function openPassage({ source, title, place, date, quote, passage, weight, figure }) {
  setText("passage-name", fileName(source));
  const weighed = typeof weight === "number" ? `weight ${weight.toFixed(2)}` : null;
  setText("passage-origin", joined(title, place, date && `changed ${date}`, weighed));
  fill(byId("passage-text"), figure && picture(figure), ...textAndTables(passage || quote, quote));
  dialog.showModal();
  dialog.querySelector("mark")?.scrollIntoView({ block: "nearest" });
}

/** @param {Citation} citation */
export function citationButton(citation) {
  const kind = citation.figure ? "picture" : null;
  const origin = element("span", { class: "origin" }, joined(fileName(citation.source), citation.place, kind));
  const made = button(origin, () => openPassage(citation), { class: "citation", "aria-haspopup": "dialog" });
  if (citation.quote) made.append(element("q", { dir: "auto" }, citation.quote));
  return made;
}

byId("close-passage").addEventListener("click", () => dialog.close());
// Only the backdrop has the dialog itself as its target.
dialog.addEventListener("mousedown", (event) => event.target === dialog && dialog.close());
