// Earlier answers.

import { confirmed, notify, onPress } from "./actions.js";
import { request } from "./api.js";
import { citationButton } from "./citations.js";
import { byId, element, fill, paragraph } from "./dom.js";
import { feedback } from "./feedback.js";
import { counted, joined, moment } from "./words.js";

/** @param {PastAnswer} past */
function turn({ id, question, answer, citations, asked_at, asker, rating }) {
  return element("article", { class: "turn" },
    element("div", {}, element("h2", { dir: "auto" }, question), paragraph("quiet", joined(moment(asked_at), asker))),
    paragraph("answer", answer),
    ...citations.map(citationButton),
    feedback(id, rating));
}

export async function showHistory() {
  /** @type {Schemas["HistoryResponse"]} */
  const { answers } = await request("GET", "/api/history?limit=100");
  fill(byId("past-turns"), ...answers.map(turn), !answers.length && paragraph("empty", "Nothing has been asked yet."));
}

onPress(byId("clear-history"), async () => {
  const effect = "Your questions and their answers are deleted, except those that have a rating.";
  if (!(await confirmed("Clear your history?", effect, "Clear"))) return;
  /** @type {Schemas["HistoryCleared"]} */
  const { deleted } = await request("DELETE", "/api/history");
  await showHistory();
  notify(`Deleted ${counted(deleted, "answer")}.`);
});
