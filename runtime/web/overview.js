// The week's questions, and those that the documents could not answer.

import { notify } from "./actions.js";
import { request } from "./api.js";
import { box, byId, element, fill, list, paragraph, redraw } from "./dom.js";
import { textForm } from "./forms.js";
import { counted, joined, moment } from "./words.js";

const gaps = element("ul", { class: "list", "aria-label": "Unanswered questions" });

/** @param {Schemas["FrequentQuestion"]} frequent */
function described({ question, times, asked_at }) {
  const when = joined(times > 1 && `Asked ${counted(times, "time")}`, moment(asked_at));
  return box("grow", paragraph("name", question), paragraph("quiet", when));
}

/** @param {Schemas["FrequentQuestion"]} gap */
function gapRow(gap) {
  const wording =
    { open: "Give the answer", name: `Give the answer: ${gap.question}`, label: "The right answer", save: "Save" };
  const { control, form } = textForm(wording, "", async (correction) => {
    await request("POST", "/api/feedback", { answer_id: gap.answer_id, rating: "down", correction });
    await showOverview();
    notify("Saved. The question gets your answer from now on.");
  });
  return element("li", { class: "wrapping" }, described(gap), control, form);
}

export async function showOverview() {
  /** @type {Schemas["Overview"]} */
  const { asked, refused, disliked, answered, unanswered } = await request("GET", "/api/overview");
  const tile = (/** @type {number} */ count, /** @type {string} */ label) =>
    element("li", { class: "card" }, element("strong", {}, count.toLocaleString("en")), ` ${label}`);
  fill(byId("week"),
    paragraph("quiet", "Everybody's questions of the last seven days."),
    element("ul", { class: "tiles", "aria-label": "This week" },
      tile(asked, "asked"), tile(asked - refused, "answered"),
      tile(refused, "not answered"), tile(disliked, "rated bad")));
  redraw(gaps, unanswered, gapRow, null);
  fill(byId("gaps"), unanswered.length ? gaps : paragraph("empty", "No question of this week is without an answer."));
  fill(byId("answered"),
    answered.length
      ? list("Answered questions", answered.map((one) => [described(one)]))
      : paragraph("empty", "None this week."));
}
