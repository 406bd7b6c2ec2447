// The documents, folders and collection that the next questions are about.

import { button, onPress } from "./actions.js";
import { request } from "./api.js";
import { box, byId, element, fill, find, list, paragraph } from "./dom.js";
import { counted, fileName } from "./words.js";

const ROWS_AT_ONCE = 50;

const dialog = find("scope", HTMLDialogElement);
const filter = find("scope-filter", HTMLInputElement);
const collectionChoice = find("ask-collection", HTMLSelectElement);

/** @type {Set<string>} */
let chosen = new Set();
/** @type {{path: string, place: string}[]} Folders first. */
let choices = [];

/** @returns {Scope} */
export const scope = () => ({ sources: [...chosen], collection: collectionChoice.value || null });

/** @param {Scope} wanted */
export function setScope({ sources, collection }) {
  chosen = new Set(sources);
  collectionChoice.value = collection ?? "";
  if (!collectionChoice.value) collectionChoice.selectedIndex = 0;
  drawChosen();
}

/** Those of the files and folders that the library still has. @param {string[]} paths */
export async function stillThere(paths) {
  if (!paths.length) return paths;
  /** @type {Schemas["DocumentsResponse"]} */
  const { documents } = await request("GET", "/api/documents");
  return paths.filter((path) => documents.some(({ source }) => source === path || source.startsWith(`${path}/`)));
}

/** @param {string[]} collections */
export function offerCollections(collections) {
  const options = collections.map((name) => new Option(name, name, false, name === collectionChoice.value));
  collectionChoice.replaceChildren(new Option("All collections", ""), ...options);
  collectionChoice.hidden = collections.length < 2;
}

function drawChosen() {
  const chip = (/** @type {string} */ path) => button(`${fileName(path)} ×`, () => {
    chosen.delete(path);
    byId("question").focus();
    drawChosen();
  }, { class: "chip", "aria-label": `Stop asking about ${fileName(path)}` });
  fill(byId("chosen"), ...[...chosen].map(chip));
}

/** @param {string} path */
const parentOf = (path) => path.slice(0, path.lastIndexOf("/"));

/** The folders with some of the documents, but not all. @param {LibraryDocument[]} documents */
function foldersOf(documents) {
  /** @type {Map<string, number>} */
  const sizes = new Map();
  for (const { source, folders } of documents) {
    let folder = parentOf(source);
    for (let depth = 0; depth < folders.length; depth++, folder = parentOf(folder)) {
      sizes.set(folder, (sizes.get(folder) ?? 0) + 1);
    }
  }
  // A folder whose documents are all in one of its own folders offers nothing more.
  const inner = [...sizes].filter(([path, size]) => sizes.get(parentOf(path)) === size);
  const outer = new Set(inner.map(([path]) => parentOf(path)));
  const some = [...sizes].filter(([path, size]) => size < documents.length && !outer.has(path));
  some.sort(([one], [other]) => one.localeCompare(other));
  return some.map(([path, size]) =>
    ({ path, place: `Folder of ${counted(size, "document")}, in ${fileName(parentOf(path))}` }));
}

/** @param {(typeof choices)[number]} choice */
function choiceRow({ path, place }) {
  const tick = element("input", { type: "checkbox" });
  tick.checked = chosen.has(path);
  tick.addEventListener("change", () => {
    if (tick.checked) chosen.add(path);
    else chosen.delete(path);
    drawChosen();
  });
  return [element("label", { class: "check grow" }, tick,
    box("grow", paragraph("name", fileName(path)), paragraph("quiet", place)))];
}

/** @param {number} limit */
function drawChoices(limit) {
  const wanted = filter.value.trim().toLowerCase();
  const matching = choices.filter(({ path, place }) => `${place}/${fileName(path)}`.toLowerCase().includes(wanted));
  fill(byId("scope-choices"),
    matching.length
      ? list("Documents and folders", matching.slice(0, limit).map(choiceRow))
      : paragraph("empty", "Nothing matches."),
    matching.length > limit && button("Show more", () => drawChoices(limit + ROWS_AT_ONCE)));
}

onPress(byId("choose-scope"), async () => {
  /** @type {Schemas["DocumentsResponse"]} */
  const library = await request("GET", "/api/documents");
  const documents = library.documents.filter(({ collection }) => [collection, ""].includes(collectionChoice.value));
  choices =
    [...foldersOf(documents), ...documents.map(({ source, folders }) => ({ path: source, place: folders.join("/") }))];
  filter.value = "";
  drawChoices(ROWS_AT_ONCE);
  dialog.showModal();
});

filter.addEventListener("input", () => drawChoices(ROWS_AT_ONCE));
byId("close-scope").addEventListener("click", () => dialog.close());
dialog.addEventListener("close", () => byId("question").focus());
