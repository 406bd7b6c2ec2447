// Thumbs and corrections for one answer.

import { button, onSubmit } from "./actions.js";
import { request } from "./api.js";
import { box, element, shape } from "./dom.js";

const THUMB = "M3 11h4v9H3zM7 11l4-8c1.7 0 2.5 1.2 2.5 2.6L13 9h5.8a2 2 0 0 1 2 2.4l-1.3 7a2 2 0 0 1-2 1.6H7";

/** @param {string} answerId @param {Rating} rating */
export function feedback(answerId, rating) {
  const outcome = element("span", { class: "quiet", role: "status" });
  const thumbs = { up: thumb("up", "Good answer"), down: thumb("down", "Bad answer") };
  const correct = button("Correct it", () => showForm(form.hidden), { class: "plain", "aria-expanded": "false" });
  const text = element("textarea", { rows: 2, required: "", dir: "auto" });
  const form = element("form", { class: "stack", hidden: "" },
    element("label", {}, "The right answer", text),
    box("row", element("button", { class: "primary" }, "Send correction"), button("Cancel", () => showForm(false))));

  /** @param {"up" | "down"} side @param {string} label */
  function thumb(side, label) {
    const icon = shape("svg", { class: `thumb ${side}`, viewBox: "0 0 24 24" }, shape("path", { d: THUMB }));
    const attributes = { class: "plain", title: label, "aria-label": label, "aria-pressed": String(rating === side) };
    return button(icon, async () => {
      await rate(rating === side ? null : side);
      outcome.textContent = rating ? "Thank you." : "Rating withdrawn.";
    }, attributes);
  }

  /** @param {Rating} next @param {string} [correction] */
  async function rate(next, correction) {
    const body = { answer_id: answerId, rating: next ?? "clear", correction };
    /** @type {Schemas["FeedbackResponse"]} */
    const reply = await request("POST", "/api/feedback", body);
    rating = next;
    for (const [side, control] of Object.entries(thumbs)) control.setAttribute("aria-pressed", String(side === rating));
    return reply;
  }

  /** @param {boolean} isShown */
  function showForm(isShown) {
    form.hidden = !isShown;
    correct.setAttribute("aria-expanded", String(isShown));
    (isShown ? text : correct).focus();
    if (isShown) form.scrollIntoView({ block: "nearest" });
  }

  onSubmit(form, async () => {
    const { pending } = await rate("down", text.value.trim());
    showForm(false);
    outcome.textContent = pending
      ? "Sent. Your correction waits for an admin."
      : "Saved. This question gets your answer from now on.";
  });
  return box("stack", box("row feedback", thumbs.up, thumbs.down, correct, outcome), form);
}
