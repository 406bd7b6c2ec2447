// The conversation.

import { button, onPress } from "./actions.js";
import { request, stream } from "./api.js";
import { attach, attachments, dataUrl, thumbnail } from "./attachments.js";
import { citationButton } from "./citations.js";
import { box, byId, element, fill, find, marked, paragraph, setText } from "./dom.js";
import { feedback } from "./feedback.js";
import { explained } from "./words.js";

const EXCHANGES_IN_VIEW = 3;
const FOLLOW_WITHIN_PIXELS = 80;

const form = find("ask", HTMLFormElement);
const questionField = find("question", HTMLTextAreaElement);
const collectionChoice = find("ask-collection", HTMLSelectElement);

/** @type {Schemas["Turn"][]} */
let conversation = [];
/** @type {AbortController | null} */
let asking = null;

/** @param {Answer} answer */
function warnings({ unsupported, withheld, partial, truncated, images_read }) {
  return [
    unsupported.length > 0 && "The documents may not support the underlined text. Check it against the sources.",
    withheld > 0 && "Some of what the model wrote is left out, because the documents did not bear it out.",
    images_read > 0 && "This was read from an image, and may be misread. Look at the image yourself.",
    partial && "Only some of the passages were read, so this may be incomplete.",
    truncated && "The answer reached its length limit and was cut short.",
  ].filter((warning) => warning !== false);
}

/** @param {Answer} answer */
function presented(answer) {
  return [
    paragraph(answer.refused ? "answer refused" : "answer", ...marked(answer.answer, answer.unsupported)),
    answer.read_as !== null && paragraph("quiet", `Read as: ${answer.read_as}`),
    answer.quoted && paragraph("quiet", "Quoted from the document."),
    answer.corrected && paragraph("quiet", "A person corrected this answer."),
    ...warnings(answer).map((warning) => paragraph("callout warning", warning)),
    ...answer.citations.map(citationButton),
    answer.closest.length > 0 && element("h3", { class: "quiet" }, "Closest passages, which are not an answer"),
    ...answer.closest.map(citationButton),
    answer.id && feedback(answer.id, null),
  ];
}

/** Keeps the end of the conversation in sight, unless the person has scrolled away. @param {() => void} change */
function following(change) {
  const page = document.documentElement;
  const isAtEnd = page.scrollHeight - page.scrollTop - page.clientHeight < FOLLOW_WITHIN_PIXELS;
  change();
  if (isAtEnd && !byId("chat-view").hidden) scrollTo(0, page.scrollHeight);
}

/** @param {AbortController | null} controller */
function setAsking(controller) {
  asking = controller;
  if (document.activeElement === byId(controller ? "send" : "stop")) questionField.focus();
  byId("send").hidden = controller !== null;
  byId("stop").hidden = controller === null;
}

/** @param {string} question @param {File[]} files @param {HTMLElement} reply */
async function answerInto(question, files, reply) {
  const [controller, draft] = [new AbortController(), paragraph("answer")];
  const body = { question, history: conversation, collection: collectionChoice.value || undefined, stream: true };
  setAsking(controller);
  setText("spoken-answer", "Looking for an answer.");
  fill(reply, draft);
  reply.setAttribute("aria-busy", "true");
  try {
    /** @type {Answer | undefined} */
    let final;
    const images = await Promise.all(files.map(dataUrl));
    const onEvent = (/** @type {Schemas["AskEvent"]} */ event) => {
      if ("text" in event) following(() => draft.append(event.text));
      if ("answer" in event) final = event.answer;
    };
    await stream("POST", "/api/ask", { ...body, images }, controller.signal, onEvent);
    const answer = final;
    if (!answer) throw new Error("The answer broke off.");
    conversation.push({ role: "user", content: question }, { role: "assistant", content: answer.answer });
    conversation = conversation.slice(-2 * EXCHANGES_IN_VIEW);
    following(() => fill(reply, ...presented(answer)));
    setText("spoken-answer", [answer.answer, ...warnings(answer)].join(" "));
  } catch (error) {
    const [classes, words] = controller.signal.aborted ? ["quiet", "Stopped."] : ["callout bad", explained(error)];
    const retry = button("Try again", () => asking ?? void answerInto(question, files, reply));
    following(() => reply.append(paragraph(classes, words), box("row", retry)));
    setText("spoken-answer", words);
  }
  reply.removeAttribute("aria-busy");
  setAsking(null);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const [question, reply] = [questionField.value.trim(), box("stack")];
  if (asking || !question) return;
  questionField.value = "";
  const [heading, files] = [element("h2", { dir: "auto" }, question), attachments()];
  const shown = files.length > 0 && box("row", ...files.map(thumbnail));
  byId("turns").append(element("article", { class: "turn" }, heading, shown, reply));
  answerInto(question, files, reply);
  scrollTo(0, document.documentElement.scrollHeight);
});

questionField.addEventListener("keydown", (event) => {
  if (event.key === "Escape") asking?.abort();
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  form.requestSubmit();
});

// Stop appears where Ask was, so the second half of a double click lands on it.
byId("stop").addEventListener("click", (event) => event.detail < 2 && asking?.abort());

onPress(byId("new-chat"), () => {
  asking?.abort();
  conversation = [];
  attach([]);
  fill(byId("turns"));
  questionField.focus();
});

export async function showChat() {
  scrollTo(0, document.documentElement.scrollHeight);
  questionField.focus();
  /** @type {Me} */
  const { collections } = await request("GET", "/api/me");
  const chosen = collectionChoice.value;
  const options = collections.map((name) => new Option(name, name, false, name === chosen));
  collectionChoice.replaceChildren(new Option("All collections", ""), ...options);
  collectionChoice.hidden = collections.length < 2;
  byId("library-empty").hidden = collections.length > 0;
}
