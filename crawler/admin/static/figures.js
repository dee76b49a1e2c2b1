// Charts: a line over time, the balance of a crawl's URLs, and ranked bars.

import { h } from "./dom.js";
import { clock, number, phrase, rate } from "./i18n.js";

export const STATES = ["fetched", "failed", "skipped", "pending"];

const GRID_LINES = 4;
const TIME_MARKS = 5;

/** The least of 1, 2, 2.5 or 5 times a power of ten that is at least the value. */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 2.5, 5, 10].find((step) => step * power >= value);
}

/** `shapes(heightOf)` draws in a box of 100 by 100. `marks` are spread evenly along the bottom. */
function chart(label, most, marks, shapes) {
  const step = roundUp(most / GRID_LINES);
  const levels = Array.from({ length: GRID_LINES + 1 }, (_, at) => at);
  return h(
    "div.chart",
    { role: "img", "aria-label": label },
    h("div.levels", levels.map((at) => h("span", rate((GRID_LINES - at) * step)))),
    h(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
      levels.map((at) => h("line", { x2: 100, y1: (at * 100) / GRID_LINES, y2: (at * 100) / GRID_LINES })),
      shapes((value) => 100 - (value / step / GRID_LINES) * 100),
    ),
    h("div.times", marks.map((mark) => h("span", mark))),
  );
}

/** `points` are `[seconds, value]`, in order of time. */
export function timeChart(points, label) {
  const [start, end] = [points[0][0], points.at(-1)[0]];
  const marks = end - start < TIME_MARKS ? 2 : TIME_MARKS;
  const times = Array.from({ length: marks }, (_, at) => clock(start + ((end - start) * at) / (marks - 1)));
  return chart(label, Math.max(2, ...points.map(([, value]) => value)), times, (heightOf) => {
    const line = `M${points.map(([at, value]) => `${((at - start) / (end - start || 1)) * 100},${heightOf(value)}`).join("L")}`;
    return [h("path.area", { d: `${line}V100H0Z` }), h("path.trace", { d: line })];
  });
}

/** Each series has a `name`, and one of its `counts` for each of the `steps`. Their colours and dashes differ. */
export function seriesChart(steps, series, label) {
  const last = steps.length - 1;
  // Marks stand evenly, so their number must divide the steps.
  const gaps = [4, 3, 2, 1].find((count) => last % count === 0 && count <= Math.max(last, 1));
  const marks = last ? Array.from({ length: gaps + 1 }, (_, at) => steps[(at * last) / gaps]) : ["", steps[0], ""];
  const draw = (heightOf) =>
    series.map(({ counts }, look) => {
      const places = counts.map((count, at) => `${last ? (at / last) * 100 : 50},${heightOf(count)}`);
      const dots = places.filter((_, at) => counts[at]).map((place) => `M${place}h0`);
      return [h(`path.trace.series-${look}`, { d: `M${places.join("L")}` }), h(`path.dots.series-${look}`, { d: dots.join("") })];
    });
  const sample = (look) => h("svg", { viewBox: "0 0 28 4", "aria-hidden": "true" }, h(`path.trace.series-${look}`, { d: "M0,2H28" }));
  return [
    h("ul.key", series.map(({ name }, look) => h("li", sample(look), name))),
    chart(label, Math.max(GRID_LINES, ...series.map(({ counts }) => Math.max(...counts))), marks, draw),
  ];
}

/** One of the large numbers in a `dl.figures`. */
export const figure = (key, label, value, note) => h("div", h("dt", label), h("dd", { "data-figure": key }, value), h("dd.muted", note));

export function balanceBar(crawl) {
  const label = STATES.map((state) => `${phrase(state)} ${number(crawl[state])}`).join(", ");
  const parts = STATES.map((state) => h(`i.${state}`, { style: `flex-grow: ${crawl[state]}`, hidden: !crawl[state] }));
  return h("div.balance", { role: "img", "aria-label": label, title: label }, parts);
}

/** Each item has a `label`, a `count`, the `address` that it leads to, and perhaps a `look` and a `hint`. */
export function bars(items) {
  const most = Math.max(...items.map((item) => item.count));
  const bar = ({ label, count, address, look, hint }) =>
    h(
      "a",
      { href: address, title: hint ? `${label}: ${hint}` : label },
      h("span.clip", label),
      h("span.track", h("i", { class: look, style: `width: ${(count / most) * 100}%` })),
      h("span.num", number(count)),
    );
  return h("div.bars", items.map(bar));
}
