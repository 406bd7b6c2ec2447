// The adapters, and which of them answers.

import { button, confirmed, notify, once, onPress } from "./actions.js";
import { request } from "./api.js";
import { badge, box, byId, fill, list, paragraph } from "./dom.js";
import { capitalised, fileName } from "./words.js";

/** @param {string | null} id */
const named = (id) => (id ? `adapter ${id}` : "the base model");

/** @param {string} path @param {object} [body] */
function switchBy(path, body) {
  return once(byId("adapters-view"), async () => {
    /** @type {Adapters} */
    const state = await request("POST", path, body);
    draw(state);
    const forImages = state.active_for_images ? `, and ${named(state.active_for_images)} about images` : "";
    notify(`${capitalised(named(state.active))} now answers${forImages}.`);
  });
}

/** @param {Adapter | null} adapter Null is the base model. @param {Adapters} state */
function choice(adapter, { active, active_for_images }) {
  const id = adapter?.id ?? null;
  if (id && id === active_for_images) return badge("Live for images", "good");
  if (id === active) return badge("Live", "good");
  if (adapter?.retired) return badge("Retired");
  return button("Use", async () => {
    const effect = "It has not been measured as better, and it will answer everybody. Rolling back undoes this.";
    const isProven = !adapter || adapter.promoted || adapter.is_starter;
    if (!isProven && !(await confirmed(`Use ${named(id)}?`, effect, "Use"))) return;
    await switchBy("/api/adapters/use", { id: id ?? "base" });
  }, { "aria-label": `Use ${named(id)}` });
}

/** @param {Adapter} adapter */
function description({ id, parent, reason, base, retired, retired_because, removed_sources }) {
  const isOfAnotherModel = retired && !retired_because;
  return box("grow",
    paragraph("name code", id),
    paragraph("", capitalised(reason)),
    paragraph("quiet", isOfAnotherModel ? `Trained on another model, ${fileName(base)}` : `Built on ${named(parent)}`),
    retired_because && paragraph("callout warning", `Retired, because ${retired_because.split(";")[0]}.`),
    removed_sources.length > 0 && paragraph("callout warning",
      `It learned from documents that have left the library: ${removed_sources.map(fileName).join(", ")}`));
}

/** @param {Adapters} state */
function draw(state) {
  const { adapters } = state;
  const base = box("grow", paragraph("name", "Base model"), paragraph("quiet", "As it came, with no adapter"));
  const rows = adapters.toReversed().map((adapter) => [description(adapter), choice(adapter, state)]);
  if (state.active_for_images) {
    const [name, use] = ["Base vision model", () => switchBy("/api/adapters/use", { id: "vision-base" })];
    const words = box("grow", paragraph("name", name), paragraph("quiet", "For images, with no adapter"));
    rows.push([words, button("Use", use, { "aria-label": "Use the base vision model" })]);
  }
  byId("roll-back").hidden = !adapters.length;
  fill(byId("adapter-list"),
    list("Adapters", [...rows, [base, choice(null, state)]]),
    !adapters.length && paragraph("empty", "There is no adapter yet. A run makes one."));
}

export async function showAdapters() {
  draw(await request("GET", "/api/adapters"));
}

onPress(byId("roll-back"), () => switchBy("/api/adapters/rollback"));
