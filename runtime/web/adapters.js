// The adapters, and which of them answers.

import { button, confirmed, notify, once, onPress } from "./actions.js";
import { request } from "./api.js";
import { badge, box, byId, element, fill, focusHeading, list, paragraph, setText } from "./dom.js";
import { plainVerdict } from "./report.js";
import { capitalised, fileName, forThePage, joined, moment } from "./words.js";

/** @type {Adapter[]} */
let known = [];

/** @param {string | null} id */
function named(id) {
  const adapter = known.find((one) => one.id === id);
  if (!adapter) return id === "vision-base" ? "the base vision model" : "the base model";
  return `the ${adapter.is_starter ? "starter" : "adapter"} of ${moment(adapter.created_at)}`;
}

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
  }, { "aria-label": id ? `Use adapter ${id}` : "Use the base model" });
}

/** @param {Adapter} adapter */
function description({ id, parent, run, reason, base, retired, retired_because, removed_sources }) {
  const isOfAnotherModel = retired && !retired_because;
  return box("grow",
    paragraph("name", capitalised(named(id))),
    paragraph("", plainVerdict(reason), run && " ", run && element("a", { href: `#runs/${run}` }, "See its answers")),
    paragraph("quiet",
      joined(isOfAnotherModel ? `Trained on another model, ${fileName(base)}` : `Built on ${named(parent)}`, id)),
    retired_because && paragraph("callout warning", forThePage(`Retired, because ${retired_because}.`, false)),
    removed_sources.length > 0 && paragraph("callout warning",
      `It learned from documents that have left the library: ${removed_sources.map(fileName).join(", ")}`));
}

/** @param {Adapters} state */
function draw(state) {
  const { adapters, rollback_to } = state;
  known = adapters;
  const base = box("grow", paragraph("name", "Base model"), paragraph("quiet", "As it came, with no adapter"));
  const rows = adapters.toReversed().map((adapter) => [description(adapter), choice(adapter, state)]);
  if (state.active_for_images) {
    const [name, use] = ["Base vision model", () => switchBy("/api/adapters/use", { id: "vision-base" })];
    const words = box("grow", paragraph("name", name), paragraph("quiet", "For images, with no adapter"));
    rows.push([words, button("Use", use, { "aria-label": "Use the base vision model" })]);
  }
  if (!rollback_to && document.activeElement === byId("roll-back")) focusHeading();
  byId("roll-back").hidden = !rollback_to;
  setText("rollback-target", rollback_to ? `Roll back leads to ${named(rollback_to)}.` : "");
  fill(byId("adapter-list"),
    list("Adapters", [...rows, [base, choice(null, state)]]),
    !adapters.length && paragraph("empty", "There is no adapter yet. A run makes one."));
}

export async function showAdapters() {
  draw(await request("GET", "/api/adapters"));
}

onPress(byId("roll-back"), () => switchBy("/api/adapters/rollback"));
