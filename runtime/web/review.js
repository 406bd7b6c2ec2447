// An admin's verdicts on readers' corrections and on written examples.

import { button, confirmed, notify, once, onSubmit } from "./actions.js";
import { request } from "./api.js";
import { badge, box, byId, element, fill, list, marked, paragraph, terms } from "./dom.js";
import { capitalised, counted, fileName, joined } from "./words.js";

const PAGE = 20;
/** @type {ExampleStatus[]} */
const STATUSES = ["doubtful", "accepted", "rejected"];

/** @type {{status: ExampleStatus, offset: number}} */
let shown = { status: "doubtful", offset: 0 };

/** @param {PendingCorrection} pending */
function pendingCard({ id, question, answer, correction, asker }) {
  const decide = (/** @type {"approve" | "reject"} */ verdict) => () => once(byId("corrections"), async () => {
    await request("POST", `/api/corrections/${id}/${verdict}`);
    await refreshCorrections();
    notify(verdict === "approve" ? "Correction approved." : "Correction rejected.");
  });
  return element("article", { class: "card stack" },
    element("h3", { dir: "auto" }, question),
    terms([["ragwell said", answer], [`${asker ?? "A reader"} says`, correction]]),
    box("row", button("Approve", decide("approve"), { class: "primary" }), button("Reject", decide("reject"))));
}

/** @param {Correction} correction */
async function withdraw({ id, question }) {
  const effect = `“${question}” gets the model's answer again.`;
  if (!(await confirmed("Withdraw this correction?", effect, "Withdraw"))) return;
  await request("POST", "/api/feedback", { answer_id: id, rating: "withdraw" });
  await refreshCorrections();
  notify("Correction withdrawn.");
}

async function refreshCorrections() {
  /** @type {Schemas["CorrectionsResponse"]} */
  const { corrections, pending } = await request("GET", "/api/corrections");
  const rows = corrections.map((one) => [
    box("grow", paragraph("name", one.question), paragraph("", one.answer)),
    one.flagged && badge(one.set_aside ? "File has gone" : "Passage changed", "warning"),
    button("Withdraw", () => withdraw(one), { class: "plain", "aria-label": `Withdraw: ${one.question}` }),
  ]);
  fill(byId("corrections"),
    ...pending.map(pendingCard),
    !pending.length && paragraph("empty", "No correction is waiting."),
    rows.length > 0 && element("details", {},
      element("summary", {}, counted(rows.length, "saved correction")), list("Saved corrections", rows)));
}

/** @param {Example} example @param {"accept" | "reject"} verdict @param {{question?: string, answer?: string}} [fix] */
function judge({ id }, verdict, fix) {
  return once(byId("examples"), async () => {
    await request("POST", `/api/examples/${id}`, { verdict, ...fix });
    await showExamples(shown.status, shown.offset);
    notify(fix ? "Example fixed." : `Example ${verdict}ed.`);
  });
}

/** @param {Example} example */
function exampleCard(example) {
  const { question, answer, quote, source, quality, review } = example;
  const card = element("article", { class: "card stack" });
  const facts = joined(fileName(source), `quality ${quality.toFixed(1)} of 10`, review && `${review} in review`);
  const evidence = element("blockquote", {}, paragraph("", ...marked(quote, [answer])), paragraph("quiet", facts));

  function read() {
    fill(card, element("h3", { dir: "auto" }, question), paragraph("", answer), evidence, box("row",
      button("Accept", () => judge(example, "accept")), button("Fix", edit),
      button("Reject", () => judge(example, "reject"))));
  }

  function edit() {
    const field = (/** @type {string} */ value) => element("input", { value, required: "", dir: "auto" });
    const [newQuestion, newAnswer] = [field(question), field(answer)];
    const form = element("form", { class: "stack" },
      element("label", {}, "Question", newQuestion), element("label", {}, "Answer", newAnswer), evidence,
      box("row", element("button", { class: "primary" }, "Save and accept"), button("Cancel", read)));
    onSubmit(form, () => judge(example, "accept", { question: newQuestion.value, answer: newAnswer.value }));
    fill(card, form);
    newQuestion.focus();
  }

  read();
  return card;
}

/** @param {ExampleStatus} status @param {number} offset @returns {Promise<void>} */
async function showExamples(status, offset) {
  /** @type {Schemas["ExamplesResponse"]} */
  const page = await request("GET", `/api/examples?status=${status}&offset=${offset}&limit=${PAGE}`);
  if (offset > 0 && !page.examples.length) return showExamples(status, offset - PAGE);
  shown = { status, offset };
  const turn = (/** @type {number} */ by) => async () => {
    await showExamples(status, offset + by);
    byId("examples").querySelector("button")?.focus();
  };
  const emptiness = STATUSES.some((one) => page[one]) ? `No example is ${status}.` : "There are no examples yet.";
  fill(byId("example-statuses"), ...STATUSES.map((one) =>
    button(`${capitalised(one)} ${page[one]}`, () => showExamples(one, 0), { "aria-pressed": `${one === status}` })));
  fill(byId("examples"),
    ...page.examples.map(exampleCard),
    !page.examples.length && paragraph("empty", emptiness),
    page[status] > PAGE && box("row",
      paragraph("quiet grow", `${offset + 1} to ${offset + page.examples.length} of ${page[status]}`),
      offset > 0 && button("Previous", turn(-PAGE)),
      offset + PAGE < page[status] && button("Next", turn(PAGE))));
}

export async function showReview() {
  await Promise.all([refreshCorrections(), showExamples(shown.status, shown.offset)]);
}
