// A cluster's workers, and the jobs that they could not do.

import { request } from "./api.js";
import { badge, box, byId, element, fill, list, paragraph, setText } from "./dom.js";
import { capitalised, counted, explained, forThePage, joined, listed, moment } from "./words.js";

const TONES = /** @type {const} */ ({ ready: "good", preparing: "", refused: "bad", failing: "warning" });

const DUTIES = { generator: "answers", trainer: "trains", writer: "writes questions", embedder: "indexes documents" };

/** What is shown. Drawing it again would undo a selection. */
let drawn = "";
/** @type {string | null} */
let lastCluster = null;

/** @param {ClusterWorker} worker */
function workerRow({ name, roles, device, state, reason, jobs }) {
  const duties = capitalised(listed(roles.map((role) => DUTIES[role])));
  return [
    box("grow",
      paragraph("name", name),
      paragraph("quiet", joined(duties, device.toUpperCase(), `${counted(jobs, "job")} done`)),
      reason && paragraph(TONES[state] ? `callout ${TONES[state]}` : "quiet", forThePage(reason))),
    badge(capitalised(state), TONES[state]),
  ];
}

/** @param {SetAsideJob} job */
function setAsideRow({ role, workers, reason, at }) {
  const facts = joined(moment(at), `for a worker that ${DUTIES[role]}`,
    workers.length > 0 && `tried by ${workers.join(", ")}`);
  return [box("grow", paragraph("", forThePage(reason)), paragraph("quiet", facts))];
}

/** @param {ClusterStatus} status */
function draw({ cluster, cluster_error, workers, set_aside }) {
  const state = JSON.stringify([cluster, cluster_error, workers, set_aside]);
  if (state === drawn) return;
  drawn = state;
  byId("cluster").hidden = cluster === null;
  setText("cluster-error", cluster_error ? `The cluster could not be asked. ${forThePage(cluster_error)}` : "");
  const none = !cluster_error
    && paragraph("empty", "No worker has joined. Whoever looks after ragwell can start one.");
  fill(byId("worker-list"), workers.length ? list("Workers", workers.map(workerRow)) : none);
  const setAside = [
    element("h3", {}, "Jobs set aside"),
    paragraph("quiet", "These kept failing, and were given up."),
    list("Jobs set aside", set_aside.map(setAsideRow)),
  ];
  fill(byId("set-aside"), ...(set_aside.length ? setAside : []));
}

/** @param {AbortSignal} signal */
export async function updateCluster(signal) {
  /** @type {ClusterStatus} */
  let status;
  try {
    status = await request("GET", "/api/status");
    lastCluster = status.cluster;
  } catch (error) {
    // Workers that were ready a while ago may not be now.
    status = { cluster: lastCluster, cluster_error: explained(error), workers: [], set_aside: [] };
  }
  if (!signal.aborted) draw(status);
}
