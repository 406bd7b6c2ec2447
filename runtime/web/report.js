// One run: its verdict, scores, loss curves and answers.

import { lossChart } from "./chart.js";
import { badge, box, element, list, paragraph, terms } from "./dom.js";
import { capitalised, counted, duration, forThePage, joined, moment } from "./words.js";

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

const PAUSED = "This run stopped part of the way. If it learned from the documents, and they have not changed, "
  + "“Start a run” resumes it.";

const VERDICT = /^(.*?) ?(promoted|rejected|inconclusive|nothing to gain|nothing to judge): (.*)/is;
const VERDICTS = new Map([
  ["promoted", "It is measurably better than what answered before."],
  ["rejected", "It is worse, so it was not put to use."],
  ["inconclusive", "It was not shown to be better, so it was not put to use."],
  ["nothing to gain", "There was nothing to gain."],
  ["nothing to judge", "It learned nothing."],
]);

/** @param {Run} run */
export function outcomeBadge({ status, report }) {
  if (report) return report.promoted ? badge("Better", "good") : badge("Not better");
  return badge(capitalised(status), status === "failed" ? "bad" : status === "abandoned" ? "" : "warning");
}

/** The gate's verdict without its statistics. @param {string} reason */
export function plainVerdict(reason) {
  const [, tally = "", word = "", grounds = ""] = VERDICT.exec(reason) ?? [];
  const meaning = VERDICTS.get(word.toLowerCase());
  if (!meaning) return forThePage(reason, false);
  const kind = /^on (?:held-out|built-in anchor) (.*?), worth/.exec(grounds)?.[1];
  const lostAnchors = grounds.includes("built-in anchor questions it got")
    && "It got worse at ragwell's own check questions.";
  const isStatistical = /^worth changed|^the outcome changed/.test(grounds);
  const why = kind ? `It got worse at ${kind}.` : lostAnchors || (!isStatistical && `${forThePage(grounds, false)}.`);
  return [meaning, tally, why].filter(Boolean).join(" ");
}

/** @param {RunReport} report */
function whatChanged({ outcomes }) {
  if (!outcomes) return null;
  const count = (/** @type {OutcomeShares} */ shares, /** @type {keyof OutcomeShares} */ key) =>
    Math.round((shares[key] * shares.count) / 100);
  const tiles = OUTCOMES.map(([key, name]) => element("li", { class: "card" },
    element("strong", {}, `${count(outcomes.before, key)} → ${count(outcomes.after, key)}`),
    ` ${name.toLowerCase()}`));
  return element("ul", { class: "tiles", "aria-label": "Before and after" }, ...tiles);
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
  const facts = summary
    && joined(duration(summary.seconds), !summary.kept && "undone", summary.note && forThePage(summary.note, false));
  return element("figure", {},
    element("figcaption", {}, element("h3", {}, `Loss in ${stage}`), facts && paragraph("quiet", facts)),
    lossChart(steps.filter((step) => step.stage === stage)));
}

/** @param {RunDetail} run @param {boolean} showsStatistics */
export function runReport(run, showsStatistics) {
  const { id, status, started_at, report, error, steps, samples } = run;
  const stages = [...new Set(steps.map(({ stage }) => stage))];
  const comparisons = samples.map(({ question, expected, before, after }) => [
    box("grow", paragraph("name", question),
      terms([["Expected", expected.join(" / ") || "A refusal"], ["Before", before], ["After", after]])),
  ]);
  const statistics = element("details", showsStatistics ? { open: "" } : {},
    element("summary", {}, "Statistics"),
    box("stack report",
      paragraph("quiet", joined(id, report?.adapter && `adapter ${report.adapter}`)),
      report && paragraph("", forThePage(report.reason, false)),
      report && report.after.count > 0 && scoreTable(report),
      status === "running" && !steps.length && paragraph("quiet", "The loss curve appears once training begins."),
      ...stages.map((stage) => stageFigure(run, stage))));
  return [
    box("card stack",
      box("row", element("h2", { class: "grow" }, `Run of ${moment(started_at)}`), outcomeBadge(run)),
      error && paragraph("callout bad", forThePage(error)),
      status === "paused" && paragraph("", PAUSED),
      report && paragraph("", plainVerdict(report.reason)),
      report && whatChanged(report),
      statistics),
    ...(samples.length ? [element("h2", {}, "Answers before and after"), list("Answers", comparisons)] : []),
  ];
}
