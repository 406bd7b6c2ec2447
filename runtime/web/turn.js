// A question with its answer, the same in the chat and in the history.

import { withQuery } from "./api.js";
import { citationButtons } from "./citations.js";
import { box, element, paragraph } from "./dom.js";
import { feedback } from "./feedback.js";
import { formatted, picture } from "./passage.js";
import { counted, fileName, joined, listed } from "./words.js";

/** @import { Child } from "./dom.js" */

const NAMES_SHOWN = 3;
const NO_FEEDBACK = { rating: null, correction: null, proposal: null };

/** @param {ShownAnswer} answer */
export function warnings({ unsupported, withheld, partial, truncated, images_read }) {
  return [
    unsupported.length > 0 && "The documents may not support the underlined text. Check it against the sources.",
    withheld > 0 && "Some of what the model wrote is left out, because the documents did not bear it out.",
    images_read > 0 && "This was read from an image, and may be misread. Look at the image yourself.",
    partial && "Only some of the passages were read, so this may be incomplete.",
    truncated && "The answer reached its length limit and was cut short.",
  ].filter((warning) => warning !== false);
}

/** @param {ShownAnswer} answer @param {Parameters<typeof feedback>[1]} [given] */
export function presented(answer, given = NO_FEEDBACK) {
  return [
    box(answer.refused ? "answer refused" : "answer", ...formatted(answer.answer, answer.unsupported)),
    answer.read_as !== null && paragraph("quiet", `Read as: ${answer.read_as}`),
    answer.quoted && paragraph("quiet", "Quoted from the document."),
    answer.corrected && paragraph("quiet", "A person corrected this answer."),
    ...warnings(answer).map((warning) => paragraph("callout warning", warning)),
    ...citationButtons(answer.citations),
    answer.closest.length > 0 && element("h3", { class: "quiet" }, "Closest passages, which are not an answer"),
    ...citationButtons(answer.closest),
    answer.id && feedback(answer.id, given),
  ];
}

/** @param {Scope} scope */
export function inWords({ sources, collection }) {
  const names = sources.slice(0, NAMES_SHOWN).map(fileName);
  if (sources.length > NAMES_SHOWN) names.push(counted(sources.length - NAMES_SHOWN, "other"));
  if (!collection) return `Asked of ${listed(names) || "all documents"}`;
  return `Asked of ${names.length ? `${listed(names)}, in ` : ""}the collection ${collection}`;
}

/**
 * @param {string} question
 * @param {Scope} scope @param {Child[]} images @param {Child} reply @param {string} [facts]
 */
export function turn(question, scope, images, reply, facts) {
  return element("article", { class: "turn" },
    element("div", {}, element("h2", { dir: "auto" }, question), paragraph("quiet", joined(inWords(scope), facts))),
    images.length > 0 && box("row", ...images),
    reply);
}

/** @param {PastAnswer} past @param {string} [facts] */
export function pastTurn(past, facts) {
  const { id, details } = past;
  const images = Array.from({ length: past.images }, (_, position) =>
    picture(withQuery("/api/history/image", { answer_id: id, position }),
      { class: "thumbnail", alt: "An attached image" }));
  const answer = { ...past, ...details, id: details.correction_id ?? id, corrected: details.correction_id !== null };
  return turn(past.question, details, images, box("stack", ...presented(answer, past)), facts);
}
