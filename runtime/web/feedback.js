// Thumbs and corrections for one answer.

import { button, confirmed } from "./actions.js";
import { request } from "./api.js";
import { box, element, fill, paragraph, shape } from "./dom.js";
import { textForm } from "./forms.js";

const THUMB = "M3 11h4v9H3zM7 11l4-8c1.7 0 2.5 1.2 2.5 2.6L13 9h5.8a2 2 0 0 1 2 2.4l-1.3 7a2 2 0 0 1-2 1.6H7";

/** Tells the chat that what it shows may have changed. */
export const FEEDBACK_EVENT = "feedback";

/** @param {string} answerId @param {Schemas["Rating"]} rating @param {string} [correction] */
export async function sendFeedback(answerId, rating, correction) {
  /** @type {Schemas["FeedbackResponse"]} */
  const reply = await request("POST", "/api/feedback", { answer_id: answerId, rating, correction });
  dispatchEvent(new Event(FEEDBACK_EVENT));
  return reply;
}

/** @param {string} answerId @param {Pick<PastAnswer, "rating" | "correction" | "proposal">} given */
export function feedback(answerId, { rating, correction, proposal }) {
  const outcome = element("span", { class: "quiet", role: "status" });
  const thumbs = { up: thumb("up", "Good answer"), down: thumb("down", "Bad answer") };
  const corrected = box("stack");
  const wording = { id: answerId, open: "Correct it", label: "The right answer", save: "Send correction" };
  const { control, form } = textForm(wording, proposal ?? correction ?? "", correct);

  /** @param {"up" | "down"} side @param {string} label */
  function thumb(side, label) {
    const icon = shape("svg", { class: `thumb ${side}`, viewBox: "0 0 24 24" }, shape("path", { d: THUMB }));
    const attributes = { class: "plain", title: label, "aria-label": label, "aria-pressed": String(rating === side) };
    return button(icon, async () => {
      await send(rating === side ? "clear" : side);
      outcome.textContent = rating ? "Thank you." : "Rating withdrawn.";
    }, attributes);
  }

  /** @param {Schemas["Rating"]} next @param {string} [text] */
  async function send(next, text) {
    const reply = await sendFeedback(answerId, next, text);
    rating = next === "up" || next === "down" ? next : null;
    for (const [side, one] of Object.entries(thumbs)) one.setAttribute("aria-pressed", String(side === rating));
    return reply;
  }

  /** @param {string} text */
  async function correct(text) {
    const { pending } = await send("down", text);
    showCorrection(text, pending);
    outcome.textContent = pending
      ? "Sent. Your correction waits for an admin."
      : "Saved. Those who may read its source get your answer when they ask the same, of the same documents.";
  }

  async function withdraw() {
    if (!(await confirmed("Withdraw this correction?", "The question gets the model's answer again.", "Withdraw"))) {
      return;
    }
    await send("withdraw");
    control.focus();
    showCorrection(null, false);
    outcome.textContent = "Correction withdrawn.";
  }

  /** @param {string | null} text @param {boolean} isPending */
  function showCorrection(text, isPending) {
    // A reader takes back what still waits, and an admin what is in force.
    const mayWithdraw = isPending === document.body.classList.contains("reader");
    control.textContent = text ? "Edit correction" : wording.open;
    fill(corrected, text && box("row correction",
      box("grow", paragraph("quiet", isPending ? "Correction, waiting for an admin" : "Correction"),
        paragraph("lines", text)),
      mayWithdraw && button("Withdraw correction", withdraw, { class: "plain" })));
  }

  showCorrection(proposal ?? correction, proposal !== null);
  return box("stack", corrected, box("row feedback", thumbs.up, thumbs.down, control, outcome), form);
}
