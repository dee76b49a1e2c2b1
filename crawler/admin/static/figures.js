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

/** `points` are `[seconds, value]`, in order of time. */
export function timeChart(points, label) {
  const [start, end] = [points[0][0], points.at(-1)[0]];
  const step = roundUp(Math.max(2, ...points.map(([, value]) => value)) / GRID_LINES);
  const place = ([at, value]) => `${((at - start) / (end - start || 1)) * 100},${100 - (value / step / GRID_LINES) * 100}`;
  const line = `M${points.map(place).join("L")}`;
  const levels = Array.from({ length: GRID_LINES + 1 }, (_, at) => at);
  const marks = end - start < TIME_MARKS ? 2 : TIME_MARKS;
  const times = Array.from({ length: marks }, (_, at) => start + ((end - start) * at) / (marks - 1));
  return h(
    "div.chart",
    { role: "img", "aria-label": label },
    h("div.levels", levels.map((at) => h("span", rate((GRID_LINES - at) * step)))),
    h(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
      levels.map((at) => h("line", { x2: 100, y1: (at * 100) / GRID_LINES, y2: (at * 100) / GRID_LINES })),
      h("path.area", { d: `${line}V100H0Z` }),
      h("path.trace", { d: line }),
    ),
    h("div.times", times.map((at) => h("span", clock(at)))),
  );
}

export function balanceBar(crawl) {
  const label = STATES.map((state) => `${phrase(state)} ${number(crawl[state])}`).join(", ");
  const parts = STATES.map((state) => h(`i.${state}`, { style: `flex-grow: ${crawl[state]}`, hidden: !crawl[state] }));
  return h("div.balance", { role: "img", "aria-label": label, title: label }, parts);
}

/** Each item has a `label`, a `count`, the `address` that it leads to, and perhaps a `look`. */
export function bars(items) {
  const most = Math.max(...items.map((item) => item.count));
  const bar = ({ label, count, address, look }) =>
    h(
      "a",
      { href: address, title: label },
      h("span.clip", label),
      h("span.track", h("i", { class: look, style: `width: ${(count / most) * 100}%` })),
      h("span.num", number(count)),
    );
  return h("div.bars", items.map(bar));
}
