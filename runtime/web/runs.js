// Starting, following and listing runs.

import { notify, onPress, onSubmit } from "./actions.js";
import { request, stream } from "./api.js";
import { updateCluster } from "./cluster.js";
import { box, byId, element, fill, find, list, paragraph, setText } from "./dom.js";
import { outcomeBadge, runReport } from "./report.js";
import { capitalised, duration, explained, forThePage, joined, moment } from "./words.js";

// The daemon also starts runs by itself.
const POLL_MILLISECONDS = 3000;

/** Brings the open view up to date. */
let refresh = async () => {};

/** @param {Live | null} live */
function drawLive(live) {
  const losesFocus = byId(live ? "start-run" : "live").contains(document.activeElement);
  byId("start-run").hidden = live !== null;
  byId("live").hidden = live === null;
  if (losesFocus) byId(live ? "cancel-run" : "start").focus({ preventScroll: true });
  if (!live) return;
  const { task, done, seconds_left, notes } = live;
  if (done === null) byId("live-progress").removeAttribute("value");
  else byId("live-progress").setAttribute("value", String(done));
  setText("live-task", capitalised(task));
  setText("live-notes", notes.map((note) => forThePage(note, false)).join("\n"));
  setText("live-figures", joined(
    done !== null && `${Math.round(100 * done)} %`,
    seconds_left !== null && `about ${duration(seconds_left)} left`));
}

/** @param {Run} run */
function rightAnswers({ report }) {
  const outcomes = report?.outcomes;
  return outcomes && `${outcomes.after.right.toFixed(0)} % right, from ${outcomes.before.right.toFixed(0)} %`;
}

/** @param {Run[]} runs @param {Run | undefined} chosen @param {boolean} isLive */
function drawList(runs, chosen, isLive) {
  if (!runs.length) return fill(byId("run-list"), !isLive && paragraph("empty", "There has been no run yet."));
  const rows = runs.map((run) => [
    box("grow",
      element("a", { class: "name", href: `#runs/${run.id}`, "aria-current": String(run === chosen) },
        moment(run.started_at)),
      paragraph("quiet", rightAnswers(run))),
    outcomeBadge(run),
  ]);
  fill(byId("run-list"), element("h2", {}, "All runs"), list("Runs", rows));
}

/** @param {() => Promise<void>} update @param {AbortSignal} signal */
async function poll(update, signal) {
  while (!signal.aborted) {
    await update();
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
  }
}

/** @param {Visit} visit */
export async function showRuns({ part, signal }) {
  let [drawn, isFollowing, latestRefresh] = ["", false, 0];

  async function follow() {
    isFollowing = true;
    const onMessage = (/** @type {Schemas["RunEvent"]} */ { live }) => (live ? drawLive(live) : update());
    // The next poll reports a lost connection, and follows again.
    await stream("GET", "/api/runs/live", undefined, signal, onMessage).catch(() => {});
    isFollowing = false;
  }

  async function update() {
    const thisRefresh = ++latestRefresh;
    try {
      /** @type {Schemas["RunsResponse"]} */
      const { live, failure, runs } = await request("GET", "/api/runs");
      const [chosen, state] = [runs.find(({ id }) => id === part) ?? runs[0], JSON.stringify(runs)];
      const isStale = chosen && (state !== drawn || chosen.status === "running");
      /** @type {RunDetail | null} */
      const detail = isStale ? await request("GET", `/api/runs/${chosen.id}`) : null;
      if (signal.aborted || thisRefresh !== latestRefresh) return;
      drawLive(live);
      setText("run-failure", failure && !live ? `The last run did not finish. ${forThePage(failure)}` : "");
      const showsStatistics = byId("run-report").querySelector("details")?.open ?? false;
      if (detail) fill(byId("run-report"), ...runReport(detail, showsStatistics));
      if (state !== drawn || !chosen) drawList(runs, chosen, live !== null);
      drawn = state;
      if (live && !isFollowing) follow();
    } catch (error) {
      setText("run-failure", explained(error));
    }
  }

  refresh = update;
  // Apart, so that a cluster that is slow to reply does not hold up the runs.
  await Promise.all([poll(update, signal), poll(() => updateCluster(signal), signal)]);
}

onSubmit(find("start-run", HTMLFormElement), async () => {
  const [budget, forget] = [find("budget", HTMLInputElement), find("forget", HTMLInputElement)];
  await request("POST", "/api/runs", { budget: `${budget.valueAsNumber}m`, forget: forget.checked });
  await refresh();
  location.hash = "runs";
});

onPress(byId("cancel-run"), async () => {
  /** @type {Schemas["RunCancelled"]} */
  const { cancelled } = await request("POST", "/api/runs/cancel");
  notify(cancelled ? "The run stops at its next safe point." : "The run has already ended.");
  await refresh();
});
