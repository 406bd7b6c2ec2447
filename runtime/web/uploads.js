// Files that are dropped on the page or chosen with the button.

import { attempt } from "./actions.js";
import { request } from "./api.js";
import { badge, box, byId, element, fill, find, paragraph } from "./dom.js";
import { explained } from "./words.js";

const picker = find("files", HTMLInputElement);

/** Files go one at a time, since the daemon reads them so. */
let queue = Promise.resolve();

/** @param {File} file @param {boolean} isFolder @param {() => Promise<void>} onAdded */
function enqueue(file, isFolder, onAdded) {
  const collection = find("upload-collection", HTMLInputElement).value.trim();
  const row = byId("uploads").appendChild(element("li", { "aria-atomic": "true" }));
  const show = (/** @type {HTMLElement} */ state, reason = "") =>
    fill(row, box("grow", paragraph("name", file.name), paragraph("quiet", reason)), state);
  show(badge("Waiting"));
  queue = queue.then(async () => {
    try {
      if (isFolder) throw new Error("This is a folder. Drop the files that are in it.");
      show(badge("Reading…"));
      const query = new URLSearchParams({ name: file.name });
      // With none, a new version goes where the old one is.
      if (collection) query.set("collection", collection);
      /** @type {Schemas["AddReport"]} */
      const changes = await request("POST", `/api/documents?${query}`, file);
      show(badge(changes.added ? "Added" : changes.updated ? "Updated" : "Unchanged", "good"));
      await attempt(onAdded);
    } catch (error) {
      show(badge("Not added", "bad"), explained(error));
    }
    row.classList.add("settled");
  });
}

/** @param {AbortSignal} signal Ends it. @param {() => Promise<void>} onAdded */
export function acceptUploads(signal, onAdded) {
  const highlight = (/** @type {boolean} */ isOn) => byId("drop-zone").classList.toggle("ready", isOn);
  const clearSettled = () => byId("uploads").querySelectorAll(".settled").forEach((row) => row.remove());
  signal.addEventListener("abort", clearSettled);
  addEventListener("dragover", (event) => highlight(carriesFiles(event)), { signal });
  addEventListener("dragleave", () => highlight(false), { signal });
  addEventListener("drop", (event) => {
    highlight(false);
    clearSettled();
    for (const item of event.dataTransfer?.items ?? []) {
      const file = item.getAsFile();
      if (file) enqueue(file, item.webkitGetAsEntry()?.isDirectory ?? false, onAdded);
    }
  }, { signal });
  picker.addEventListener("change", () => {
    clearSettled();
    for (const file of picker.files ?? []) enqueue(file, false, onAdded);
    picker.value = "";
  }, { signal });
}

/** @param {DragEvent} event */
const carriesFiles = (event) => event.dataTransfer?.types.includes("Files") ?? false;

byId("choose-files").addEventListener("click", () => picker.click());
// On every view, or the browser would leave the page to show the file.
addEventListener("dragover", (event) => carriesFiles(event) && event.preventDefault());
addEventListener("drop", (event) => carriesFiles(event) && event.preventDefault());
