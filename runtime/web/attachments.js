// The images that the next questions are about. They stay until they are removed, so that one can ask again.

import { button, notify } from "./actions.js";
import { byId, element, fill, find } from "./dom.js";

const MOST_IMAGES = 8;

const chooser = find("image-files", HTMLInputElement);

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
  fill(byId("attached"), ...attached.map(chip));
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

byId("attach").addEventListener("click", () => chooser.click());

chooser.addEventListener("change", () => {
  attach([...attached, ...(chooser.files ?? [])]);
  chooser.value = "";
  byId("question").focus();
});

byId("question").addEventListener("paste", ({ clipboardData }) => {
  // Office programs put a picture of the copied text beside it.
  if (!clipboardData || clipboardData.types.includes("text/plain")) return;
  attach([...attached, ...[...clipboardData.files].filter((file) => file.type.startsWith("image/"))]);
});
