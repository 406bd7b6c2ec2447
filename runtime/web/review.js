// An admin's verdicts on written examples.

import { button, notify, once, onSubmit } from "./actions.js";
import { request } from "./api.js";
import { showCorrections } from "./corrections.js";
import { box, byId, element, fill, marked, paragraph } from "./dom.js";
import { capitalised, fileName, joined } from "./words.js";

const PAGE = 20;
/** @type {ExampleStatus[]} */
const STATUSES = ["doubtful", "accepted", "rejected"];

/** @type {Map<string, HTMLElement>} */
const madeCards = new Map();
/** @type {{status: ExampleStatus, offset: number}} */
let shown = { status: "doubtful", offset: 0 };

/** @param {Example} example @param {"accept" | "reject"} verdict @param {{question?: string, answer?: string}} [fix] */
function judge(example, verdict, fix) {
  return once(byId("examples"), async () => {
    await request("POST", `/api/examples/${example.id}`, { verdict, ...fix });
    madeCards.delete(JSON.stringify(example));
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

/** A card keeps its half-typed fix while another page is shown. @param {Example} example */
function cardOf(example) {
  const key = JSON.stringify(example);
  const card = madeCards.get(key) ?? exampleCard(example);
  madeCards.set(key, card);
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
    ...page.examples.map(cardOf),
    !page.examples.length && paragraph("empty", emptiness),
    page[status] > PAGE && box("row",
      paragraph("quiet grow", `${offset + 1} to ${offset + page.examples.length} of ${page[status]}`),
      offset > 0 && button("Previous", turn(-PAGE)),
      offset + PAGE < page[status] && button("Next", turn(PAGE))));
}

export async function showReview() {
  await Promise.all([showCorrections(), showExamples(shown.status, shown.offset)]);
}
