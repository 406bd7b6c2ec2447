// The library: its documents, what could not be read, and its collections.

import { attempt, button, confirmed, notify, onPress, showNotes } from "./actions.js";
import { request } from "./api.js";
import { forgetDocument } from "./chat.js";
import { badge, box, byId, element, fill, find, list, paragraph, setText } from "./dom.js";
import { addressOf } from "./originals.js";
import { acceptUploads } from "./uploads.js";
import { counted, fileName, forThePage, joined } from "./words.js";

const ROWS_AT_ONCE = 100;
const filter = find("filter", HTMLInputElement);

/** @type {LibraryDocument[]} */
let documents = [];
let isAdmin = false;

/** Tells apart files of one name. @param {LibraryDocument} one */
const origin = ({ folders, uploaded }) => joined(uploaded && "uploaded", folders.map((name) => `${name}/`).join(""));

/** @param {string} source @param {string} fate Of the file itself. */
async function remove(source, fate) {
  const effect = "Its passages and examples go, and so do the answers and corrections that rest on it. "
    + `Adapters that learned from it are retired. ${fate}`;
  if (!(await confirmed(`Delete ${fileName(source)}?`, effect, "Delete"))) return;
  /** @type {Schemas["Removed"]} */
  const { notes } = await request("DELETE", `/api/documents?${new URLSearchParams({ source })}`);
  forgetDocument(source);
  await refresh();
  notify(`Deleted ${fileName(source)}.`);
  showNotes(notes);
}

/** @param {LibraryDocument} one */
function documentRow(one) {
  const name = fileName(one.source);
  const fate = one.uploaded ? "The uploaded file is deleted." : "The file stays in its folder.";
  return [
    box("grow",
      element("a", { class: "name", href: addressOf(one.source), dir: "auto" }, name),
      paragraph("quiet", joined(origin(one), counted(one.chunks, "passage")))),
    badge(one.collection),
    isAdmin && button("Delete", () => remove(one.source, fate), { class: "plain", "aria-label": `Delete ${name}` }),
  ];
}

/** @param {number} limit */
function drawDocuments(limit) {
  const wanted = filter.value.trim().toLowerCase();
  const matching = documents.filter((one) =>
    joined(origin(one) + fileName(one.source), one.collection).toLowerCase().includes(wanted));
  const emptiness = documents.length ? "No document matches the filter." : "There are no documents yet.";
  setText("document-count", (wanted ? `${matching.length} of ` : "") + counted(documents.length, "document"));
  fill(byId("document-list"),
    matching.length ? list("Documents", matching.slice(0, limit).map(documentRow)) : paragraph("empty", emptiness),
    matching.length > limit && button("Show more", () => drawDocuments(limit + ROWS_AT_ONCE)));
}

/** @param {string} heading @param {Trouble[]} troubles @param {boolean} [canBeDeleted] */
function troubleList(heading, troubles, canBeDeleted) {
  const rows = troubles.slice(0, ROWS_AT_ONCE).map(({ path, page, reason }) => [
    box("grow", paragraph("name", joined(fileName(path), page ? `page ${page}` : "")),
      paragraph("quiet", forThePage(reason))),
    canBeDeleted && button("Delete", () => remove(path, ""),
      { class: "plain", "aria-label": `Delete ${fileName(path)}` }),
  ]);
  const rest = troubles.length > rows.length && paragraph("quiet", `And ${troubles.length - rows.length} more.`);
  return rows.length ? [element("h2", {}, heading), list(heading, rows), rest] : [];
}

/** @param {Collection} collection */
function collectionRow({ name, documents, training }) {
  const choice = element("input", { type: "checkbox", "aria-label": `Learn from ${name}` });
  choice.checked = training;
  choice.addEventListener("change", () => attempt(async () => {
    const wanted = choice.checked;
    const path = `/api/collections/${encodeURIComponent(name)}`;
    /** @type {Schemas["Collections"]} */
    const { notes } = await request("PUT", path, { training: wanted }).catch((error) => {
      choice.checked = !wanted;
      throw error;
    });
    notify(wanted ? `Runs will learn from ${name}.` : `${name} is kept out of training.`);
    showNotes(notes);
  }));
  return [
    box("grow", paragraph("name", name), paragraph("quiet", counted(documents, "document"))),
    element("label", { class: "check" }, choice, "Learn from it"),
  ];
}

async function refreshCollections() {
  /** @type {Schemas["Collections"]} */
  const { collections } = await request("GET", "/api/collections");
  const advice = "A collection that is kept out of training is still searched. One adapter answers everybody, "
    + "so a collection that only some may read is kept out unless you tick it.";
  fill(byId("collection-names"), ...collections.map(({ name }) => new Option(name)));
  const rows = list("Collections", collections.map(collectionRow));
  fill(byId("collections"), element("h2", {}, "Collections"), paragraph("quiet", advice), rows);
  byId("collections").hidden = !collections.length;
}

async function refresh() {
  /** @type {Schemas["DocumentsResponse"]} */
  const library = await request("GET", "/api/documents");
  documents = library.documents;
  drawDocuments(ROWS_AT_ONCE);
  fill(byId("troubles"),
    ...troubleList("Files that could not be read", library.failed),
    ...troubleList("Parts that were not read", library.unread),
    ...troubleList("Files that have gone", library.set_aside, true));
  if (isAdmin) await refreshCollections();
}

/** @param {Visit} visit */
export function showDocuments({ me, signal }) {
  isAdmin = me.role === "admin";
  if (isAdmin) acceptUploads(signal, refresh);
  return refresh();
}

filter.addEventListener("input", () => drawDocuments(ROWS_AT_ONCE));

onPress(byId("sync"), async () => {
  /** @type {Schemas["AddReport"]} */
  const { added, updated, removed } = await request("POST", "/api/documents/sync");
  await refresh();
  notify(`Synced: ${added} added, ${updated} updated, ${removed} removed.`);
});
