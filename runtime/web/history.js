// Earlier answers.

import { confirmed, notify, onPress } from "./actions.js";
import { request } from "./api.js";
import { startChat } from "./chat.js";
import { byId, paragraph, redraw } from "./dom.js";
import { pastTurn } from "./turn.js";
import { counted, joined, moment } from "./words.js";

export async function showHistory() {
  /** @type {Schemas["HistoryResponse"]} */
  const { answers } = await request("GET", "/api/history?limit=100");
  const draw = (/** @type {PastAnswer} */ past) => pastTurn(past, joined(moment(past.asked_at), past.asker));
  redraw(byId("past-turns"), answers, draw, paragraph("empty", "Nothing has been asked yet."));
}

onPress(byId("clear-history"), async () => {
  const effect = "Your conversations, questions and answers are deleted, except the answers that have a rating.";
  if (!(await confirmed("Clear your history?", effect, "Clear"))) return;
  /** @type {Schemas["HistoryCleared"]} */
  const { deleted } = await request("DELETE", "/api/history");
  startChat();
  await showHistory();
  notify(`Deleted ${counted(deleted, "answer")}.`);
});
