// Controls that do something, and how the person hears of the outcome.

import { byId, element, fill, find, paragraph, setText } from "./dom.js";
import { explained, forThePage } from "./words.js";

/** @import { Attributes, Child } from "./dom.js" */
/** @typedef {() => unknown} Action */

const NOTICE_MILLISECONDS = 5000;
/** Longer than the time between the two presses of a double click. */
const SETTLING_MILLISECONDS = 700;
let noticeTimer = 0;

// A long message stays until it is dismissed, so the page needs room to scroll out from under it.
new ResizeObserver(() => document.body.style.setProperty("--problem-height", `${byId("problem").offsetHeight}px`))
  .observe(byId("problem"));

/** @param {string} text */
export function notify(text) {
  fill(byId("notice"), paragraph("toast", text));
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => fill(byId("notice")), NOTICE_MILLISECONDS);
}

/** Shows the action's failure until the next action. @param {Action} action */
export async function attempt(action) {
  for (const id of ["problem", "passage-problem"]) fill(byId(id));
  try {
    await action();
  } catch (error) {
    const dismiss = button("Dismiss", () => {}, { class: "plain" });
    fill(byId("notice"));
    // An open dialog covers the page's own place for it.
    const place = byId(find("passage", HTMLDialogElement).open ? "passage-problem" : "problem");
    fill(place, paragraph("toast bad", element("span", { class: "grow" }, explained(error)), dismiss));
  }
}

/** Ignores a second press while the first is at work. @param {HTMLElement} control @param {Action} action */
async function perform(control, action) {
  // Unlike `disabled`, this leaves the focus where it is.
  if (control.closest("[aria-disabled]")) return;
  control.setAttribute("aria-disabled", "true");
  await attempt(action);
  control.removeAttribute("aria-disabled");
}

/** @template {HTMLElement} Control @param {Control} control @param {Action} action */
export function onPress(control, action) {
  // The second click of a double click may land on a control that has just taken the first one's place.
  control.addEventListener("click", (event) => event.detail < 2 && perform(control, action));
  control.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
  return control;
}

/**
 * For an action after which the same press would act on something else. The area takes none until a moment after it.
 * @param {HTMLElement} area @param {Action} action
 */
export async function once(area, action) {
  area.setAttribute("aria-disabled", "true");
  try {
    await action();
  } finally {
    setTimeout(() => area.removeAttribute("aria-disabled"), SETTLING_MILLISECONDS);
  }
}

/** Shows what the daemon had to say until the next action. @param {string[]} [notes] */
export function showNotes(notes = []) {
  if (!notes.length) return;
  const text = notes.map((note) => `${forThePage(note, false)}.`).join(" ");
  const dismiss = button("Dismiss", () => {}, { class: "plain" });
  fill(byId("problem"), paragraph("toast", element("span", { class: "grow" }, text), dismiss));
}

/** @param {HTMLFormElement} form @param {Action} action */
export function onSubmit(form, action) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    perform(event.submitter ?? form, action);
  });
  return form;
}

/** @param {Child} label @param {Action} action @param {Attributes} [attributes] */
export function button(label, action, attributes = {}) {
  return onPress(element("button", { type: "button", ...attributes }, label), action);
}

/**
 * @param {string} question @param {string} effect @param {string} verb @param {Child[]} fields What else is asked.
 * @returns {Promise<boolean>}
 */
export function confirmed(question, effect, verb, ...fields) {
  const dialog = find("confirmation", HTMLDialogElement);
  setText("confirmation-question", question);
  setText("confirmation-effect", effect);
  fill(byId("confirmation-fields"), ...fields);
  const proceed = button(verb, () => dialog.close("yes"), { class: "primary" });
  fill(byId("confirmation-choices"), button("Cancel", () => dialog.close()), proceed);
  dialog.onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing || !(event.target instanceof HTMLInputElement)) return;
    event.preventDefault();
    dialog.close("yes");
  };
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
