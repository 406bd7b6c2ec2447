// Files and folders that are dropped on the page or chosen with a button.

import { attempt, button, confirmed, notify } from "./actions.js";
import { request, withQuery } from "./api.js";
import { badge, box, byId, element, fill, find, paragraph } from "./dom.js";
import { counted, explained, fileName, listed } from "./words.js";

/** A browser forgets the files with the page, so only their names can be kept. */
const WAITING_ITEM = "ragwell-uploads";
const NAMES_SHOWN = 10;

const pickers = { files: find("files", HTMLInputElement), folder: find("folder", HTMLInputElement) };

/** Files go one at a time, since the daemon reads them so. @type {Promise<unknown>} */
let queue = Promise.resolve();
/** @type {Set<Upload>} */
const waiting = new Set();

/** @param {Upload} upload */
const pathOf = ({ file, folder }) => (folder ? `${folder}/${file.name}` : file.name);

/** A folder's hidden files, such as .DS_Store, are its system's. @param {Upload} upload */
const isWanted = (upload) => !upload.folder || !/(^|\/)(\.|~\$)|\/(Thumbs\.db|desktop\.ini)$/.test(pathOf(upload));

/** @param {FileSystemEntry} entry @param {string} folder @returns {Promise<Upload[]>} */
async function filesUnder(entry, folder) {
  if (entry.isFile) {
    const file =
      await new Promise((resolve, reject) => /** @type {FileSystemFileEntry} */ (entry).file(resolve, reject));
    return [{ file, folder }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const inner = folder ? `${folder}/${entry.name}` : entry.name;
  /** @type {Upload[][]} */
  const found = [];
  // A reader gives a hundred entries at a time.
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const entries = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!entries.length) return found.flat();
    found.push(...(await Promise.all(entries.map((one) => filesUnder(one, inner)))));
  }
}

/** @param {DragEvent} event */
export async function dropped(event) {
  // The items are gone after the first `await`.
  const found = [...(event.dataTransfer?.items ?? [])].map(async (item) => {
    const entry = item.webkitGetAsEntry();
    const file = item.getAsFile();
    return entry?.isDirectory ? filesUnder(entry, "") : file ? [{ file, folder: "" }] : [];
  });
  return (await Promise.all(found)).flat().filter(isWanted);
}

/**
 * Whether the files may go. The person is asked if they would start a collection, or replace an upload.
 * @param {Upload[]} files @param {string} collection
 */
export async function mayAdd(files, collection) {
  /** @type {Schemas["DocumentsResponse"]} */
  const { documents } = await request("GET", "/api/documents");
  return (await mayStart(collection, documents)) && mayReplace(files, collection, documents);
}

/** A mistyped name would hide the files from their readers. @param {string} name @param {LibraryDocument[]} library */
function mayStart(name, library) {
  const known = [...new Set(library.map(({ collection }) => collection))].sort();
  if (!name || !known.length || known.includes(name.toLowerCase())) return true;
  const others = known.length > NAMES_SHOWN ? counted(known.length, "other") : listed(known);
  const effect = `The library has ${others}. People who may read only some collections will not see a new one.`;
  return confirmed(`Start the collection “${name}”?`, effect, "Start it");
}

/** @param {Upload[]} files @param {string} collection @param {LibraryDocument[]} documents */
function mayReplace(files, collection, documents) {
  const rivals = documents.filter((one) => one.uploaded && [one.collection, ""].includes(collection.toLowerCase()));
  const taken = new Set(rivals.map(({ source, folders }) => [...folders, fileName(source)].join("/").toLowerCase()));
  // The daemon marks a top folder whose name is a small number.
  const asKept = (/** @type {string} */ path) => [path, path.replace(/^(\d+)\//, "$1 (folder)/")];
  const names = files.map(pathOf).filter((path) => asKept(path.toLowerCase()).some((kept) => taken.has(kept)));
  const what = names.length > NAMES_SHOWN ? counted(names.length, "document") : listed(names);
  return !names.length || confirmed(`Replace ${what}?`, "The earlier upload of the same name is deleted.", "Replace");
}

/**
 * @param {Upload} one @param {string} collection With none, a new version goes where the old one is.
 * @returns {Promise<string>} The document's path.
 */
export function upload(one, collection) {
  const row = byId("uploads").appendChild(element("li", { "aria-atomic": "true" }));
  const show = (/** @type {HTMLElement} */ state, reason = "") =>
    fill(row, box("grow", paragraph("name", pathOf(one)), paragraph("quiet", reason)), state);
  show(badge("Waiting"));
  waiting.add(one);
  const sent = queue.then(async () => {
    try {
      show(badge("Reading…"));
      const path = withQuery("/api/documents", { name: one.file.name, folder: one.folder, collection });
      /** @type {Schemas["Uploaded"]} */
      const { added, updated, source } = await request("POST", path, one.file);
      show(badge(added ? "Added" : updated ? "Updated" : "Unchanged", "good"));
      return source;
    } catch (error) {
      show(badge("Not added", "bad"), explained(error));
      throw error;
    } finally {
      waiting.delete(one);
      row.classList.add("settled");
    }
  });
  queue = sent.catch(() => {});
  return sent;
}

/** @param {AbortSignal} signal Ends it. @param {() => Promise<void>} onAdded */
export function acceptUploads(signal, onAdded) {
  const highlight = (/** @type {boolean} */ isOn) => byId("drop-zone").classList.toggle("ready", isOn);
  const clearSettled = () => byId("uploads").querySelectorAll(".settled").forEach((row) => row.remove());

  /** @param {Upload[]} files */
  async function uploadAll(files) {
    clearSettled();
    const collection = find("upload-collection", HTMLInputElement).value.trim();
    if (!(await mayAdd(files, collection))) return;
    const results = await Promise.allSettled(files.map((one) => upload(one, collection)));
    const failures = results.filter(({ status }) => status === "rejected").length;
    await onAdded();
    if (failures) notify(`${counted(failures, "file")} could not be added. The list under Documents says why.`);
  }

  addEventListener("dragover", (event) => highlight(carriesFiles(event)), { signal });
  addEventListener("dragleave", () => highlight(false), { signal });
  addEventListener("drop", (event) => {
    highlight(false);
    attempt(async () => uploadAll(await dropped(event)));
  }, { signal });
  for (const picker of Object.values(pickers)) {
    picker.addEventListener("change", () => {
      const files = [...(picker.files ?? [])].map((file) =>
        ({ file, folder: file.webkitRelativePath.split("/").slice(0, -1).join("/") }));
      picker.value = "";
      attempt(() => uploadAll(files.filter(isWanted)));
    }, { signal });
  }
  showLost();
}

function showLost() {
  /** @type {string[]} */
  const names = JSON.parse(sessionStorage.getItem(WAITING_ITEM) ?? "[]");
  const shown = names.slice(0, NAMES_SHOWN).join(", ") + (names.length > NAMES_SHOWN ? "…" : ".");
  const dismiss = button("Dismiss", () => {
    sessionStorage.removeItem(WAITING_ITEM);
    showLost();
  }, { class: "plain" });
  const words = `The page was left before ${counted(names.length, "file")} had been added. Add them again: ${shown}`;
  fill(byId("lost-uploads"), names.length > 0 && box("row", paragraph("grow", words), dismiss));
}

/** @param {DragEvent} event */
const carriesFiles = (event) => event.dataTransfer?.types.includes("Files") ?? false;

byId("choose-files").addEventListener("click", () => pickers.files.click());
byId("choose-folder").addEventListener("click", () => pickers.folder.click());
// On every view, or the browser would leave the page to show the file.
addEventListener("dragover", (event) => carriesFiles(event) && event.preventDefault());
addEventListener("drop", (event) => carriesFiles(event) && event.preventDefault());
addEventListener("beforeunload", (event) => waiting.size > 0 && event.preventDefault());
addEventListener("pagehide", () =>
  waiting.size > 0 && sessionStorage.setItem(WAITING_ITEM, JSON.stringify([...waiting].map(pathOf))));
