// A form for one text, which a control opens and closes.

import { button, onSubmit } from "./actions.js";
import { box, element } from "./dom.js";

/**
 * @typedef {object} Wording
 * @property {string} id Tells the form from every other one.
 * @property {string} open On the control. @property {string} [name] The control's name, where several read the same.
 * @property {string} label On the field. @property {string} save
 */

/** What has been typed and not saved, by its form's id. @type {Map<string, string>} */
const drafts = new Map();

/**
 * The text stays when the form is closed, when saving fails, and when the form is drawn anew.
 * @param {Wording} wording @param {string} value @param {(text: string) => Promise<unknown>} save
 * @param {"textarea" | "input"} [tag]
 */
export function textForm(wording, value, save, tag = "textarea") {
  const field = element(tag, { required: "", dir: "auto" });
  const { id, name } = wording;
  const draft = drafts.get(id);
  field.value = draft || value;
  field.addEventListener("input", () => drafts.set(id, field.value));
  const attributes = { class: "plain", "aria-expanded": String(Boolean(draft)), ...(name && { "aria-label": name }) };
  const control = button(wording.open, () => show(Boolean(form.hidden)), attributes);
  const form = element("form", { class: "stack", ...(!draft && { hidden: "" }) },
    element("label", {}, wording.label, field),
    box("row", element("button", { class: "primary" }, wording.save), button("Cancel", () => show(false))));

  /** @param {boolean} isShown */
  function show(isShown) {
    form.hidden = !isShown;
    control.setAttribute("aria-expanded", String(isShown));
    (isShown ? field : control).focus();
    if (isShown) form.scrollIntoView({ block: "nearest" });
  }

  onSubmit(form, async () => {
    const text = field.value.trim();
    // Saving draws the list anew.
    drafts.delete(id);
    await save(text).catch((error) => {
      drafts.set(id, text);
      throw error;
    });
    if (form.isConnected) show(false);
  });
  return { control, form };
}
