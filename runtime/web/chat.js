// The conversation. Its id is in the address, so that a reload or a bookmark opens it again.

import { attempt, button, notify, onPress } from "./actions.js";
import { Refused, request, stream, withQuery } from "./api.js";
import { acceptFiles, attachments, dataUrl, detachAll, isReading, thumbnail } from "./attachments.js";
import { box, byId, fill, find, paragraph, setText } from "./dom.js";
import { FEEDBACK_EVENT } from "./feedback.js";
import { offerCollections, scope, setScope, stillThere } from "./scope.js";
import { pastTurn, presented, turn, warnings } from "./turn.js";
import { explained } from "./words.js";

const EXCHANGES_IN_VIEW = 3;
const FOLLOW_WITHIN_PIXELS = 80;
/** The question that was being typed or answered when the page was left. */
const UNANSWERED_ITEM = "ragwell-question";
/** What a conversation's next question was to be about. That is not the last turn's scope, if a suggestion set it. */
const scopeItem = (id = "") => `ragwell-scope-${id}`;

const form = find("ask", HTMLFormElement);
const questionField = find("question", HTMLTextAreaElement);

/** @typedef {{id: string, exchanges: {question: string, answer: string}[]}} Conversation */

/** @type {Conversation | null} Null until its first question. */
let conversation = null;
/** @type {AbortController | null} */
let asking = null;
/** Whether the conversation shows a document or a correction that has changed in another view. */
let isStale = false;
let lastQuestion = "";
/** A question that is sent while a conversation is being opened waits for that. */
let opening = Promise.resolve();

/** Over plain HTTP, a browser has no `crypto.randomUUID`. */
const newId = () => Array.from(crypto.getRandomValues(new Uint32Array(3)), (number) => number.toString(36)).join("");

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

/** @param {Conversation} within @param {{question: string, files: File[]} & Scope} asked @param {HTMLElement} reply */
async function answerInto(within, asked, reply) {
  const { question, files, sources, collection } = asked;
  const controller = new AbortController();
  const draft = paragraph("answer lines");
  const history = within.exchanges.slice(-EXCHANGES_IN_VIEW).flatMap((earlier) =>
    [{ role: "user", content: earlier.question }, { role: "assistant", content: earlier.answer }]);
  lastQuestion = question;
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
    const body = { question, history, images, sources, collection: collection ?? undefined, conversation: within.id,
      stream: true };
    await stream("POST", "/api/ask", body, controller.signal, onEvent);
    const answer = final;
    if (!answer) throw new Error("The answer broke off.");
    within.exchanges.push({ question, answer: answer.answer });
    following(() => fill(reply, ...presented(answer)));
    setText("spoken-answer", [answer.answer, ...warnings(answer)].join(" "));
  } catch (error) {
    const [classes, words] = controller.signal.aborted ? ["quiet", "Stopped."] : ["callout bad", explained(error)];
    const retry = button("Try again", () => asking ?? void answerInto(within, asked, reply));
    following(() => reply.append(paragraph(classes, words), box("row", retry)));
    setText("spoken-answer", words);
  }
  reply.removeAttribute("aria-busy");
  setAsking(null);
}

/** @param {string} question @param {Scope} within */
function ask(question, within) {
  const reply = box("stack");
  const files = attachments();
  conversation ??= { id: newId(), exchanges: [] };
  showInAddress();
  byId("turns").append(turn(question, within, files.map(thumbnail), reply));
  answerInto(conversation, { question, files, ...within }, reply);
  scrollTo(0, document.documentElement.scrollHeight);
}

function showInAddress() {
  if (!byId("chat-view").hidden) history.replaceState(null, "", conversation ? `#chat/${conversation.id}` : "#chat");
}

function rememberScope() {
  sessionStorage.setItem(scopeItem(conversation?.id), JSON.stringify(scope()));
}

/** @param {string} id Empty for a chat without a question. @param {Scope} [otherwise] */
async function recalledScope(id, otherwise) {
  /** @type {Scope | undefined} */
  const left = JSON.parse(sessionStorage.getItem(scopeItem(id)) ?? "null") ?? otherwise;
  sessionStorage.removeItem(scopeItem(id));
  return left && { ...left, sources: await stillThere(left.sources) };
}

/** @param {string[]} [sources] */
export function startChat(sources = []) {
  asking?.abort();
  rememberScope();
  sessionStorage.removeItem(scopeItem());
  conversation = null;
  isStale = false;
  detachAll();
  setScope({ sources, collection: sources.length ? null : scope().collection });
  fill(byId("turns"));
  showInAddress();
}

/** Asks in a new conversation, from another view. @param {string} question @param {Scope} within */
export function askInChat(question, within) {
  startChat();
  ask(question, within);
  location.hash = "chat";
}

/** @param {string} id */
export function forgetChat(id) {
  if (conversation?.id === id) startChat();
}

/** @param {string} id @param {AbortSignal} signal */
async function reopen(id, signal) {
  if (id !== conversation?.id) startChat();
  const isNew = !conversation;
  if (isNew) history.replaceState(null, "", `#chat/${id}`);
  try {
    /** @type {Schemas["ConversationResponse"]} */
    const { turns } = await request("GET", `/api/conversations/${encodeURIComponent(id)}`);
    const left = isNew && (await recalledScope(id, turns.at(-1)?.details));
    if (signal.aborted) return;
    conversation = { id, exchanges: turns };
    fill(byId("turns"), ...turns.map((past) => pastTurn(past)));
    if (left) setScope(left);
  } catch (error) {
    // A conversation is kept from its first answer on.
    if (!(error instanceof Refused && error.status === 404)) throw error;
    if (!signal.aborted) startChat();
  }
}

async function suggest() {
  /** @type {Schemas["SuggestionsResponse"]} */
  const { suggestions } = await request("GET", withQuery("/api/suggestions", { collection: scope().collection ?? "" }));
  const offer = (/** @type {Schemas["Suggestion"]} */ { question, source }) => button(question, () => {
    questionField.focus();
    if (!asking) ask(question, { sources: [source], collection: null });
  }, { dir: "auto" });
  fill(byId("suggestions"), ...suggestions.map(offer));
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  await opening;
  if (isReading()) return notify("Ask again once the file has been read.");
  const question = questionField.value.trim();
  if (asking || !question) return;
  questionField.value = "";
  ask(question, scope());
});

questionField.addEventListener("keydown", (event) => {
  if (event.key === "Escape") asking?.abort();
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  form.requestSubmit();
});

// Stop appears where Ask was, so the second half of a double click lands on it.
byId("stop").addEventListener("click", (event) => event.detail < 2 && asking?.abort());
byId("ask-collection").addEventListener("change", () => {
  setScope({ ...scope(), sources: [] });
  attempt(suggest);
});

onPress(byId("new-chat"), () => {
  startChat();
  questionField.focus();
  return suggest();
});

addEventListener(FEEDBACK_EVENT, () => {
  isStale ||= Boolean(byId("chat-view").hidden) && !asking;
});

addEventListener("pagehide", () => {
  const text = questionField.value || (asking ? lastQuestion : "");
  if (text) sessionStorage.setItem(UNANSWERED_ITEM, text);
  rememberScope();
});

/** @param {Visit} visit */
async function open({ part, signal }) {
  /** @type {Me} */
  const me = await request("GET", "/api/me");
  if (signal.aborted) return;
  offerCollections(me.collections);
  byId("library-empty").hidden = me.collections.length > 0;
  const id = part || conversation?.id;
  if (id && (id !== conversation?.id || isStale)) await reopen(id, signal);
  const left = !id && (await recalledScope(""));
  if (signal.aborted) return;
  if (left) setScope(left);
  isStale = false;
  showInAddress();
  scrollTo(0, document.documentElement.scrollHeight);
}

/** Takes a document that has been deleted out of the open conversation. @param {string} source */
export function forgetDocument(source) {
  setScope({ ...scope(), sources: scope().sources.filter((path) => path !== source) });
  if (asking) questionField.value ||= lastQuestion;
  asking?.abort();
  isStale = true;
}

/** @param {Visit} visit */
export async function showChat(visit) {
  questionField.value ||= sessionStorage.getItem(UNANSWERED_ITEM) ?? "";
  sessionStorage.removeItem(UNANSWERED_ITEM);
  questionField.focus();
  acceptFiles(visit.me, visit.signal);
  const opened = open(visit);
  opening = opened.catch(() => {});
  await opened;
  if (!conversation) await suggest();
}
