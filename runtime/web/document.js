// One document: what was read, what was left out, and its versions.

import { button } from "./actions.js";
import { request, withQuery } from "./api.js";
import { startChat } from "./chat.js";
import { badge, box, byId, element, fill, list, paragraph, setText } from "./dom.js";
import { addressOf, downloadButton } from "./originals.js";
import { figure, textAndTables } from "./passage.js";
import { counted, fileName, forThePage, joined, moment } from "./words.js";

/** @param {Schemas["DocumentContents"]} text */
function versionList({ source, versions }) {
  const rows = versions.map((path, index) => [
    box("grow",
      path === source
        ? paragraph("name", fileName(path))
        : element("a", { class: "name", href: addressOf(path) }, fileName(path)),
      paragraph("quiet", joined(`${path.split("/").at(-2)}/`, path === source && "this one"))),
    index === 0 && badge("In force", "good"),
  ]);
  return rows.length ? list("Versions", rows) : paragraph("quiet", "The library has no other version of it.");
}

/** @param {Schemas["DocumentContents"]} text */
function facts(text) {
  const { source, collection, total, modified_at, read_at, unread } = text;
  const askAbout = button("Ask about it", () => {
    startChat([source]);
    location.hash = "chat";
  }, { class: "primary" });
  const gaps =
    unread.map(({ page, reason }) => [paragraph("", joined(page !== null && `Page ${page}`, forThePage(reason)))]);
  return [
    paragraph("quiet",
      joined(`In the collection ${collection}`, `changed ${moment(modified_at)}`, `read ${moment(read_at)}`)),
    box("row", askAbout, downloadButton(source)),
    element("h2", {}, "Left out"),
    gaps.length ? list("Left out", gaps) : paragraph("quiet", "Nothing is known to be left out."),
    element("h2", {}, "Versions"),
    versionList(text),
    element("h2", {}, `What was read: ${counted(total, "passage")}`),
  ];
}

/** @param {Schemas["DocumentPassage"]} passage */
function passageCard({ title, place, text, figure: id }) {
  return element("article", { class: "card stack" },
    paragraph("quiet", joined(place, title)),
    id && figure(id, "A figure of the document"),
    ...textAndTables(text, []));
}

/** @param {string} source @param {number} offset @param {AbortSignal} signal */
async function showFrom(source, offset, signal) {
  /** @type {Schemas["DocumentContents"]} */
  const text = await request("GET", withQuery("/api/documents/text", { source, offset }));
  if (signal.aborted) return;
  if (!offset) fill(byId("document-facts"), ...facts(text));
  const end = offset + text.passages.length;
  const earlier = byId("document-text").querySelectorAll("article");
  fill(byId("document-text"), ...earlier, ...text.passages.map(passageCard),
    end < text.total && button("Show more", () => showFrom(source, end, signal)));
}

/** @param {Visit} visit */
export function showDocument({ part = "", signal }) {
  const source = decodeURIComponent(part);
  setText("document-name", fileName(source));
  fill(byId("document-facts"));
  fill(byId("document-text"));
  return showFrom(source, 0, signal);
}
