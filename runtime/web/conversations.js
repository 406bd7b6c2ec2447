// The person's conversations: finding, reopening, renaming and deleting them.

import { attempt, button, confirmed, notify } from "./actions.js";
import { request, withQuery } from "./api.js";
import { forgetChat } from "./chat.js";
import { box, byId, element, fill, find, paragraph, redraw } from "./dom.js";
import { textForm } from "./forms.js";
import { moment } from "./words.js";

const ROWS_AT_ONCE = 50;
const MOST_ROWS = 1000;
const TYPING_MILLISECONDS = 200;

const search = find("conversation-search", HTMLInputElement);
const rows = element("ul", { class: "list", "aria-label": "Conversations" });
let limit = ROWS_AT_ONCE;
let latestRefresh = 0;
let typingTimer = 0;

/** @param {Schemas["Conversation"]} conversation */
function conversationRow({ id, title, updated_at }) {
  const path = `/api/conversations/${id}`;
  const wording = { id: path, open: "Rename", name: `Rename ${title}`, label: "Title", save: "Save" };
  const { control, form } = textForm(wording, title, async (text) => {
    await request("PUT", path, { title: text });
    await refresh();
  }, "input");
  const remove = button("Delete", async () => {
    const effect = "Its questions and answers are deleted. An answer that you rated or corrected stays in the history.";
    if (!(await confirmed(`Delete “${title}”?`, effect, "Delete"))) return;
    await request("DELETE", path);
    forgetChat(id);
    await refresh();
    notify("Conversation deleted.");
  }, { class: "plain", "aria-label": `Delete ${title}` });
  const link = element("a", { class: "name", href: `#chat/${id}`, dir: "auto" }, title);
  return element("li", { class: "wrapping" }, box("grow", link, paragraph("quiet", moment(updated_at))), control,
    remove, form);
}

async function refresh() {
  const thisRefresh = ++latestRefresh;
  /** @type {Schemas["ConversationsResponse"]} */
  const { conversations } = await request("GET", withQuery("/api/conversations", { search: search.value, limit }));
  if (thisRefresh !== latestRefresh) return;
  redraw(rows, conversations, conversationRow, null);
  const emptiness = search.value.trim() ? "No conversation has those words." : "You have no conversations yet.";
  const more = () => {
    limit = Math.min(MOST_ROWS, limit + ROWS_AT_ONCE);
    return refresh();
  };
  fill(byId("conversation-list"),
    conversations.length ? rows : paragraph("empty", emptiness),
    conversations.length === limit
      && (limit < MOST_ROWS ? button("Show more", more) : paragraph("quiet", "Search to find older ones.")));
}

search.addEventListener("input", () => {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(() => attempt(refresh), TYPING_MILLISECONDS);
});

export const showConversations = refresh;
