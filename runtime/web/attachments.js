// The images and files that the next questions are about. They stay until they are removed, so that one can ask again.

import { attempt, button, confirmed, notify } from "./actions.js";
import { request } from "./api.js";
import { byId, element, fill, find } from "./dom.js";
import { scope, setScope } from "./scope.js";
import { dropped, mayAdd, upload } from "./uploads.js";
import { counted, explained } from "./words.js";

const MOST_IMAGES = 8;
const IMAGE_TYPES = /^image\/(png|jpeg|webp|gif|bmp|tiff)$/;

const chooser = find("attachment-files", HTMLInputElement);

/** @type {File[]} */
let attached = [];

/** @param {File} file */
export function thumbnail(file) {
  const image = element("img", { class: "thumbnail", alt: file.name, src: URL.createObjectURL(file) });
  for (const end of ["load", "error"]) image.addEventListener(end, () => URL.revokeObjectURL(image.src));
  return image;
}

/** @param {File[]} files */
export function attach(files) {
  if (files.length > MOST_IMAGES) notify(`A question can have ${MOST_IMAGES} images, so the others were left out.`);
  attached = files.slice(0, MOST_IMAGES);
  const chip = (/** @type {File} */ file) => {
    const made = button(thumbnail(file), () => {
      attach(attached.filter((other) => other !== file));
      byId("question").focus();
    }, { class: "plain", "aria-label": `Remove ${file.name}` });
    made.append("×");
    return made;
  };
  fill(byId("attached"), ...attached.map(chip), ...byId("attached").querySelectorAll(".chip"));
}

export function detachAll() {
  fill(byId("attached"));
  attach([]);
}

export const attachments = () => attached;

/** @param {File} file @returns {Promise<string>} */
export function dataUrl(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.addEventListener("load", () => resolve(String(reader.result)));
    reader.addEventListener("error", () => reject(new Error(`${file.name} cannot be read. Attach it again.`)));
    reader.readAsDataURL(file);
  });
}

/** Others may come to read the files, so the person says where they go. @param {Upload[]} files @param {Me} me */
async function addAndChoose(files, { role }) {
  if (role !== "admin") {
    throw new Error("Only an admin can add a document. You can attach an image, and ask about that.");
  }
  /** @type {Me} */
  const { collections } = await request("GET", "/api/me");
  const name = files.length > 1 ? counted(files.length, "file") : files[0]?.file.name;
  const usual = scope().collection ?? (collections.length === 1 ? collections[0] : "");
  const collection = element("input", { list: "collection-names", placeholder: "default", value: usual ?? "" });
  fill(byId("collection-names"), ...collections.map((known) => new Option(known)));
  const effect = "It joins the library, where everybody who may read its collection can find it.";
  const field = element("label", {}, "Into collection", collection);
  if (!(await confirmed(`Add ${name} and ask about it?`, effect, "Add", field))) return;
  if (!(await mayAdd(files, collection.value.trim()))) return;
  const chip = byId("attached").appendChild(element("span", { class: "chip", role: "status" }, `Reading ${name}…`));
  const results = await Promise.allSettled(files.map((file) => upload(file, collection.value.trim())));
  const isSameConversation = chip.isConnected;
  chip.remove();
  const sources = results.flatMap((result) => (result.status === "fulfilled" ? [result.value] : []));
  if (isSameConversation && sources.length) setScope({ sources: [...scope().sources, ...sources], collection: null });
  const failure = results.find((result) => result.status === "rejected");
  const failed = counted(files.length - sources.length, "file");
  if (failure) throw new Error(`${failed} could not be added. ${explained(failure.reason)}`);
  notify(isSameConversation ? `Your next questions are about ${name}.` : `Added ${name}.`);
}

export const isReading = () => byId("attached").querySelector(".chip") !== null;

/** @param {Me} me @param {AbortSignal} signal Ends it. */
export function acceptFiles(me, signal) {
  const isImage = (/** @type {Upload} */ { file, folder }) => !folder && IMAGE_TYPES.test(file.type);

  /** @param {Upload[]} files */
  async function take(files) {
    const images = files.filter(isImage).map(({ file }) => file);
    const documents = files.filter((file) => !isImage(file));
    if (images.length) attach([...attached, ...images]);
    byId("question").focus();
    if (documents.length) await addAndChoose(documents, me);
  }

  chooser.accept = me.role === "admin" ? "" : "image/*";
  addEventListener("drop", (event) => attempt(async () => take(await dropped(event))), { signal });
  chooser.addEventListener("change", () => {
    const files = [...(chooser.files ?? [])].map((file) => ({ file, folder: "" }));
    chooser.value = "";
    attempt(() => take(files));
  }, { signal });
}

byId("attach").addEventListener("click", () => chooser.click());

byId("question").addEventListener("paste", ({ clipboardData }) => {
  // Office programs put a picture of the copied text beside it.
  if (!clipboardData || clipboardData.types.includes("text/plain")) return;
  attach([...attached, ...[...clipboardData.files].filter((file) => file.type.startsWith("image/"))]);
});
