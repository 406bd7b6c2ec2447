// Signing in, and choosing the view from the address.

import { attempt, onPress, onSubmit } from "./actions.js";
import { showAdapters } from "./adapters.js";
import { KeyRefused, request, storedKey } from "./api.js";
import { showChat } from "./chat.js";
import { showConversations } from "./conversations.js";
import { showDocument } from "./document.js";
import { showDocuments } from "./documents.js";
import { byId, find, focusHeading, setText } from "./dom.js";
import { showHistory } from "./history.js";
import { showOverview } from "./overview.js";
import { showPeople } from "./people.js";
import { showReview } from "./review.js";
import { showRuns } from "./runs.js";
import { capitalised, joined } from "./words.js";

/** @type {Map<string, (visit: Visit) => Promise<void>>} */
const VIEWS = new Map([
  ["chat", showChat],
  ["conversations", showConversations],
  ["history", showHistory],
  ["documents", showDocuments],
  ["document", showDocument],
  ["overview", showOverview],
  ["people", showPeople],
  ["review", showReview],
  ["runs", showRuns],
  ["adapters", showAdapters],
]);

/** The link that stands for a view without one of its own. */
const PARENTS = new Map([["conversations", "chat"], ["history", "chat"], ["document", "documents"]]);

const keyField = find("key", HTMLInputElement);
let leaving = new AbortController();

/** @param {string} name */
function reveal(name) {
  for (const view of document.querySelectorAll("section")) view.hidden = view.id !== `${name}-view`;
  for (const link of document.querySelectorAll("nav a")) {
    const isCurrent = link.getAttribute("href") === `#${PARENTS.get(name) ?? name}`;
    link.setAttribute("aria-current", isCurrent ? "page" : "false");
  }
  document.title = `${capitalised(name.replace("-", " "))} · ragwell`;
  scrollTo(0, 0);
  focusHeading();
}

/** @param {Me} me */
function route(me) {
  const [wanted = "", part] = location.hash.slice(1).split("/");
  const name = VIEWS.has(wanted) && document.getElementById(`${wanted}-view`)?.inert === false ? wanted : "chat";
  leaving.abort();
  leaving = new AbortController();
  reveal(name);
  attempt(() => VIEWS.get(name)?.({ me, part, signal: leaving.signal }));
}

/** @param {Me} me */
function enter(me) {
  document.body.classList.toggle("reader", me.role !== "admin");
  for (const view of document.querySelectorAll("section")) view.inert = me.role !== "admin" && "admin" in view.dataset;
  byId("navigation").hidden = false;
  byId("account").hidden = !me.keys;
  setText("account-name", joined(me.name, me.role));
  keyField.value = "";
  addEventListener("hashchange", () => route(me));
  route(me);
}

/** @param {string} problem */
function askForKey(problem) {
  // Whoever signs in next must find nothing of the last person's.
  sessionStorage.clear();
  reveal("sign-in");
  setText("key-problem", problem);
  keyField.focus();
  keyField.select();
}

async function signIn() {
  try {
    enter(await request("GET", "/api/me"));
  } catch (error) {
    if (!(error instanceof KeyRefused)) throw error;
    askForKey(storedKey.get() ? error.message : "");
  }
}

onSubmit(find("sign-in", HTMLFormElement), () => {
  const key = keyField.value.trim();
  // Anything else cannot be sent in a header.
  if (!/^[!-~]+$/.test(key)) return askForKey("That is not a key. Paste it again, with nothing around it.");
  storedKey.set(key);
  return signIn();
});

onPress(byId("sign-out"), () => {
  storedKey.clear();
  location.replace("/");
});

// The browser takes a control that lies under a sticky bar to be in view.
addEventListener("keyup", (event) => {
  if (event.key === "Tab") document.activeElement?.scrollIntoView({ block: "nearest" });
});

attempt(signIn);
