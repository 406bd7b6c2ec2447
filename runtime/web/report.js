// One run: its verdict, scores, loss curves and answers.

import { lossChart } from "./chart.js";
import { badge, box, element, list, paragraph, terms } from "./dom.js";
import { capitalised, counted, duration, joined, moment } from "./words.js";

/** @type {[keyof Scores, string][]} */
const MEASURES = [
  ["f1", "F1"],
  ["exact_match", "Exact match"],
  ["contains", "Contains the answer"],
  ["refusal_rate", "Refusals"],
];

/** @type {[keyof OutcomeShares, string][]} */
const OUTCOMES = [
  ["right", "Right"],
  ["refused", "Needlessly refused"],
  ["wrong", "Wrong"],
];

/** @param {Run} run */
export function outcomeBadge({ status, report }) {
  if (report) return report.promoted ? badge("Promoted", "good") : badge("Not promoted");
  return badge(capitalised(status), status === "failed" ? "bad" : status === "abandoned" ? "" : "warning");
}

/** @param {RunReport} report */
function scoreTable({ outcomes, before, after }) {
  const headings = ["Out of 100", "Before", "After", "Change"].map((text) => element("th", { scope: "col" }, text));
  const measures = [
    ...(outcomes ? OUTCOMES.map(([key, name]) => ({ name, from: outcomes.before[key], to: outcomes.after[key] })) : []),
    ...MEASURES.map(([key, name]) => ({ name, from: before[key], to: after[key] })),
  ];
  const rows = measures.map(({ name, from, to }) => {
    const cells = [from.toFixed(1), to.toFixed(1), (to > from ? "+" : "") + (to - from).toFixed(1)];
    return element("tr", {}, element("th", { scope: "row" }, name), ...cells.map((cell) => element("td", {}, cell)));
  });
  return element("table", {},
    element("caption", {}, `Scores on ${counted(after.count, "held-out question")}`),
    element("thead", {}, element("tr", {}, ...headings)),
    element("tbody", {}, ...rows));
}

/** @param {RunDetail} run @param {string} stage */
function stageFigure({ steps, report }, stage) {
  const summary = report?.stages.find(({ name }) => name === stage);
  const facts = summary && joined(duration(summary.seconds), !summary.kept && "undone", summary.note);
  return element("figure", {},
    element("figcaption", {}, element("h3", {}, `Loss in ${stage}`), facts && paragraph("quiet", facts)),
    lossChart(steps.filter((step) => step.stage === stage)));
}

/** @param {RunDetail} run */
export function runReport(run) {
  const { id, status, started_at, report, error, steps, samples } = run;
  const stages = [...new Set(steps.map(({ stage }) => stage))];
  const comparisons = samples.map(({ question, expected, before, after }) => [
    box("grow", paragraph("name", question),
      terms([["Expected", expected.join(" / ") || "A refusal"], ["Before", before], ["After", after]])),
  ]);
  return [
    box("card stack report",
      box("row",
        box("grow", element("h2", {}, id),
          paragraph("quiet", joined(moment(started_at), report?.adapter && `adapter ${report.adapter}`))),
        outcomeBadge(run)),
      error && paragraph("callout bad", error),
      status === "paused" && paragraph("", "This run stopped part of the way. Starting the same run again resumes it."),
      status === "running" && !steps.length && paragraph("quiet", "The loss curve appears once training begins."),
      report && paragraph("", capitalised(report.reason)),
      report && report.after.count > 0 && scoreTable(report),
      ...stages.map((stage) => stageFigure(run, stage))),
    ...(samples.length ? [element("h2", {}, "Answers before and after"), list("Answers", comparisons)] : []),
  ];
}
