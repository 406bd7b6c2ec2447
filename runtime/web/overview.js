// The week's questions, and those that the documents could not answer.

import { button, notify } from "./actions.js";
import { request } from "./api.js";
import { askInChat } from "./chat.js";
import { box, byId, element, fill, list, paragraph, redraw } from "./dom.js";
import { sendFeedback } from "./feedback.js";
import { textForm } from "./forms.js";
import { inWords } from "./turn.js";
import { counted, joined, moment } from "./words.js";

const gaps = element("ul", { class: "list", "aria-label": "Unanswered questions" });

/** @param {Schemas["FrequentQuestion"]} frequent */
function described({ question, times, asked_at, sources, collection }) {
  const scope = (sources.length > 0 || collection) && inWords({ sources, collection });
  const when = joined(times > 1 && `Asked ${counted(times, "time")}`, scope, moment(asked_at));
  return box("grow", paragraph("name", question), paragraph("quiet", when));
}

/** @param {Schemas["FrequentQuestion"]} gap */
function gapRow(gap) {
  const { question, sources, collection } = gap;
  const id = JSON.stringify([question, sources]);
  const wording =
    { id, open: "Give the answer", name: `Give the answer: ${question}`, label: "The right answer", save: "Save" };
  const { control, form } = textForm(wording, "", async (correction) => {
    await sendFeedback(gap.answer_id, "down", correction);
    await showOverview();
    notify("Saved. The question gets your answer from now on.");
  });
  const again = button("Ask again", () => askInChat(question, { sources, collection }),
    { class: "plain", "aria-label": `Ask again: ${question}` });
  return element("li", { class: "wrapping" }, described(gap), again, control, form);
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
