// Who may use ragwell: making, changing and revoking keys.

import { button, confirmed, notify, onSubmit, showNotes } from "./actions.js";
import { request, storedKey } from "./api.js";
import { badge, box, byId, element, fill, paragraph, redraw, setText } from "./dom.js";
import { capitalised, listed } from "./words.js";

/** @typedef {Schemas["Key"]} Key */

const rows = element("ul", { class: "list", "aria-label": "Keys" });
/** @type {string | null} */
let ownName = null;

/**
 * @param {"radio" | "checkbox"} type
 * @param {string} name @param {string} value @param {string} label @param {boolean} isChosen
 */
function choice(type, name, value, label, isChosen) {
  return element("label", { class: "check" }, element("input", { type, name, value, ...(isChosen && { checked: "" }) }),
    label);
}

/**
 * Collections are ticked and not typed, so that none is mistyped.
 * @param {Omit<Key, "name">} key @param {string[]} collections
 */
function rightsFields({ role, collections: own }, collections) {
  const kind = role === "admin" ? "admin" : own ? "some" : "all";
  const names = [...new Set([...collections, ...(own ?? [])])];
  return element("fieldset", {},
    element("legend", {}, "What they may do"),
    choice("radio", "kind", "all", "Ask about every collection", kind === "all"),
    names.length > 0 && choice("radio", "kind", "some", "Ask about some collections", kind === "some"),
    box("ticks", ...names.map((name) => choice("checkbox", "collection", name, name, own?.includes(name) ?? false))),
    choice("radio", "kind", "admin", "Everything, as an admin", kind === "admin"));
}

/** @param {HTMLFormElement} form @returns {Omit<Key, "name">} */
function rightsIn(form) {
  const fields = new FormData(form);
  const collections = fields.get("kind") === "some" ? fields.getAll("collection").map(String) : null;
  if (collections?.length === 0) throw new Error("Tick at least one collection.");
  return { role: fields.get("kind") === "admin" ? "admin" : "reader", collections };
}

/** @param {{key: Key, collections: string[], isLastAdmin: boolean}} item */
function keyRow({ key, collections, isLastAdmin }) {
  const { name, role } = key;
  const path = `/api/keys/${encodeURIComponent(name)}`;
  const isOwn = name === ownName;
  const form = element("form", { class: "stack", hidden: "" },
    rightsFields(key, collections), box("row", element("button", { class: "primary" }, "Save")));
  onSubmit(form, async () => {
    const rights = rightsIn(form);
    const stepsDown = isOwn && rights.role !== "admin";
    if (stepsDown && !(await confirmed("Stop being an admin?", "Only another admin can undo this.", "Stop"))) return;
    /** @type {Schemas["KeysResponse"]} */
    const { notes } = await request("PUT", path, rights);
    if (stepsDown) return location.replace("/");
    form.hidden = true;
    await refresh();
    notify(`Saved what ${name} may do.`);
    showNotes(notes);
  });
  const change = button("Change", () => {
    form.hidden = !form.hidden;
    change.setAttribute("aria-expanded", String(!form.hidden));
  }, { class: "plain", "aria-label": `Change ${name}`, "aria-expanded": "false" });
  const revoke = button("Revoke", async () => {
    const effect = isOwn
      ? "This is your own key, so you are signed out."
      : "It stops working at once, and cannot be brought back.";
    if (!(await confirmed(`Revoke the key of ${name}?`, effect, "Revoke"))) return;
    await request("DELETE", path);
    await refresh();
    notify(`Revoked the key of ${name}.`);
  }, { class: "plain", "aria-label": `Revoke ${name}` });
  const sees = key.collections ? `Reads ${listed(key.collections)}` : "Reads every collection";
  const about = isLastAdmin ? "The only admin, so this key cannot be changed or revoked" : sees;
  return element("li", { class: "wrapping" },
    box("grow", paragraph("name", isOwn ? `${name} (you)` : name), paragraph("quiet", about)),
    badge(capitalised(role)), !isLastAdmin && change, !isLastAdmin && revoke, !isLastAdmin && form);
}

/** @param {Schemas["NewKeyResponse"]} made @param {boolean} isOwn */
function showSecret({ key, secret }, isOwn) {
  const field = element("input", { class: "code", readonly: "", value: secret });
  const advice = isOwn
    ? "This is your own key. Keep it somewhere safe: you need it to sign in, and it is not shown again."
    : `Give this to ${key.name} now. It is not shown again.`;
  const done = button("I have kept it", () => (isOwn ? location.reload() : fill(byId("new-key"))));
  byId("new-key").append(box("card stack", element("label", {}, `The key of ${key.name}`, field), paragraph("", advice),
    box("row", done)));
  field.focus();
  field.select();
}

/** @param {{isFirst: boolean, collections: string[]}} state */
function newKeyForm({ isFirst, collections }) {
  const name = element("input", { required: "", autocomplete: "off", maxlength: 64 });
  const form = element("form", { class: "stack" },
    element("label", {}, isFirst ? "Your own name" : "Name", name),
    !isFirst && rightsFields({ role: "reader", collections: null }, collections),
    box("row", element("button", { class: "primary" }, isFirst ? "Make my admin key" : "Make a key")));
  return onSubmit(form, async () => {
    const rights = isFirst ? { role: "admin" } : rightsIn(form);
    /** @type {Schemas["NewKeyResponse"]} */
    const made = await request("POST", "/api/keys", { name: name.value.trim().replace(/\s+/g, "."), ...rights });
    if (isFirst) {
      storedKey.set(made.secret);
      ownName = made.key.name;
    }
    form.reset();
    showSecret(made, isFirst);
    showNotes(made.notes);
    await refresh();
  });
}

async function refresh() {
  /** @type {[Schemas["KeysResponse"], Schemas["Collections"]]} */
  const [{ keys }, library] = await Promise.all([request("GET", "/api/keys"), request("GET", "/api/collections")]);
  const collections = library.collections.map(({ name }) => name);
  const admins = keys.filter(({ role }) => role === "admin");
  setText("people-advice", keys.length
    ? "Each person signs in with a key. Runs learn from a collection that only some may read only if you allow it."
    : "Only you can use ragwell now. Make your own key first; from then on, everybody signs in with one.");
  const items = keys.map((key) => ({ key, collections, isLastAdmin: admins.length === 1 && key === admins[0] }));
  redraw(rows, items, keyRow, null);
  fill(byId("key-list"), keys.length > 0 && rows);
  const filledIn = [...byId("key-form").querySelectorAll("input")];
  redraw(byId("key-form"), [{ isFirst: !keys.length, collections }], newKeyForm, null);
  carryOver(filledIn, byId("key-form"));
}

/**
 * A new collection makes a new form, which keeps what was in the old one.
 * @param {HTMLInputElement[]} old @param {HTMLElement} form
 */
function carryOver(old, form) {
  for (const field of form.querySelectorAll("input")) {
    const isText = field.type === "text";
    const same = old.find(({ type, value }) => type === field.type && (isText || value === field.value));
    if (same && isText) field.value = same.value;
    else if (same) field.checked = same.checked;
  }
}

/** @param {Visit} visit */
export function showPeople({ me }) {
  ownName ??= me.name;
  return refresh();
}
