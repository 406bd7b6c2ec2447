// The corrections that wait for an admin, and those in force.

import { button, confirmed, notify, once } from "./actions.js";
import { request } from "./api.js";
import { badge, box, byId, element, fill, paragraph, redraw, terms } from "./dom.js";
import { sendFeedback } from "./feedback.js";
import { textForm } from "./forms.js";
import { fileName, joined, listed } from "./words.js";

const saved = element("ul", { class: "list", "aria-label": "Saved corrections" });

/** @param {PendingCorrection} pending */
function pendingCard({ id, question, answer, correction, asker }) {
  const decide = (/** @type {"approve" | "reject"} */ verdict) => async () => {
    const effect = `What ${asker} wrote is deleted.`;
    if (verdict === "reject" && !(await confirmed("Reject this correction?", effect, "Reject"))) return;
    await once(byId("corrections"), async () => {
      await request("POST", `/api/corrections/${id}/${verdict}`);
      await showCorrections();
      notify(verdict === "approve" ? "Correction approved." : "Correction rejected.");
    });
  };
  return element("article", { class: "card stack" },
    element("h3", { dir: "auto" }, question),
    terms([["ragwell said", answer], [`${asker ?? "A reader"} says`, correction]]),
    box("row", button("Approve", decide("approve"), { class: "primary" }), button("Reject", decide("reject"))));
}

/** @param {Correction} correction */
async function withdraw({ id, question }) {
  const effect = `“${question}” gets the model's answer again.`;
  if (!(await confirmed("Withdraw this correction?", effect, "Withdraw"))) return;
  await sendFeedback(id, "withdraw");
  await showCorrections();
  notify("Correction withdrawn.");
}

/** @param {Correction} correction */
function whoGetsIt({ audience, within }) {
  const readers = audience ? `everybody who may read ${listed(audience)}` : "those who may read every collection";
  const when = within.length ? `, when they ask about ${listed(within.map(fileName))}` : "";
  return `For ${audience?.length === 0 ? "everybody" : readers}${when}`;
}

/** @param {Correction} one */
function savedRow(one) {
  const wording =
    { id: `saved ${one.id}`, open: "Edit", name: `Edit: ${one.question}`, label: "The right answer", save: "Save" };
  const { control, form } = textForm(wording, one.answer, async (correction) => {
    await sendFeedback(one.id, "down", correction);
    await showCorrections();
    notify("Correction saved.");
  });
  return element("li", { class: "wrapping" },
    box("grow", paragraph("name", one.question), paragraph("lines", one.answer),
      paragraph("quiet", joined(whoGetsIt(one), one.source && `rests on ${fileName(one.source)}`))),
    one.flagged && badge(one.set_aside ? "File has gone" : "Passage changed", "warning"),
    control,
    button("Withdraw", () => withdraw(one), { class: "plain", "aria-label": `Withdraw: ${one.question}` }),
    form);
}

export async function showCorrections() {
  /** @type {Schemas["CorrectionsResponse"]} */
  const { corrections, pending } = await request("GET", "/api/corrections");
  redraw(byId("corrections"), pending, pendingCard, paragraph("empty", "No correction is waiting."));
  redraw(saved, corrections.toReversed(), savedRow, null);
  fill(byId("saved-corrections"), corrections.length ? saved : paragraph("empty", "No answer has been corrected."));
}
