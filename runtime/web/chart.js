// A loss curve. Positions are percentages, so that it fits any width and its text keeps its size.

import { shape } from "./dom.js";

const SMOOTH_FROM_STEPS = 40;

/** Round values, evenly spaced, that span both. @param {number} low @param {number} high */
function ticks(low, high) {
  const rough = (high - low || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const gap = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(low / gap);
  const length = Math.max(2, Math.ceil(high / gap) - first + 1);
  return Array.from({ length }, (_, index) => Number(((first + index) * gap).toPrecision(6)));
}

/** Each loss as the mean of its neighbours: one batch's loss says little. @param {Step[]} steps */
function smoothed(steps) {
  const reach = Math.floor(steps.length / SMOOTH_FROM_STEPS);
  return steps.map((step, index) => {
    const near = steps.slice(Math.max(0, index - reach), index + reach + 1);
    return { ...step, loss: near.reduce((sum, { loss }) => sum + loss, 0) / near.length };
  });
}

/** @param {Step[]} steps Of one stage, in order. */
export function lossChart(steps) {
  const [first, last] = [steps[0], steps.at(-1)];
  if (!first || !last) return null;
  const levels = ticks(
    steps.reduce((low, { loss }) => Math.min(low, loss), 0),
    steps.reduce((high, { loss }) => Math.max(high, loss), 0));
  const [bottom, top] = [Math.min(...levels), Math.max(...levels)];
  const x = (/** @type {number} */ step) => (100 * (step - first.step)) / (last.step - first.step || 1);
  const y = (/** @type {number} */ loss) => (100 * (top - loss)) / (top - bottom);
  const line = (/** @type {Step[]} */ through, /** @type {string} */ kind) =>
    shape("polyline", { class: kind, points: through.map(({ step, loss }) => `${x(step)},${y(loss)}`).join(" ") });
  const label = `Loss of ${first.stage}: ${first.loss.toFixed(2)} at step ${first.step}, `
    + `${last.loss.toFixed(2)} at step ${last.step}`;

  return shape("svg", { class: "chart", role: "img", "aria-label": label },
    ...levels.flatMap((level) => [
      shape("line", { x2: "100%", y1: `${y(level)}%`, y2: `${y(level)}%` }),
      shape("text", { x: -8, y: `${y(level)}%`, dy: 4, "text-anchor": "end" }, String(level)),
    ]),
    shape("text", { y: "100%", dy: 18 }, `step ${first.step}`),
    last !== first && shape("text", { x: "100%", y: "100%", dy: 18, "text-anchor": "end" }, `step ${last.step}`),
    shape("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
      line(steps, "raw"), line(smoothed(steps), "trend")),
    shape("circle", { cx: `${x(last.step)}%`, cy: `${y(last.loss)}%`, r: 3 }));
}
