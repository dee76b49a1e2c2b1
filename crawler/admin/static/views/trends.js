// How often articles mention each keyword, month by month.

import { getPatiently } from "../api.js";
import { h } from "../dom.js";
import { seriesChart } from "../figures.js";
import { month, number, t } from "../i18n.js";
import { empty, heading, panel, select } from "../parts.js";
import { go, here, route, to } from "../route.js";
import { table } from "../table.js";
import { downloadMenu } from "./actions.js";
import { whileRunning } from "./tables.js";

const CHARTED_KEYWORDS = 6;

/** Every month from the first to the last, since a month with no mention is a zero. */
function monthsBetween(first, last) {
  const count = (iso) => iso.slice(0, 4) * 12 + (iso.slice(5) - 1);
  const iso = (at) => `${String(Math.floor(at / 12)).padStart(4, "0")}-${String((at % 12) + 1).padStart(2, "0")}`;
  return Array.from({ length: count(last) - count(first) + 1 }, (_, at) => iso(count(first) + at));
}

function figure(found) {
  const chosen = found.filter(({ keyword }) => keyword === route().values.keyword);
  const shown = chosen.length ? chosen : found.slice(0, CHARTED_KEYWORDS);
  const dated = [...new Set(shown.flatMap(({ months }) => Object.keys(months)))].sort();
  const steps = dated.length ? monthsBetween(dated[0], dated.at(-1)) : [];
  const series = shown.map(({ keyword, months }) => ({ name: keyword, counts: steps.map((step) => months[step] ?? 0) }));
  const choices = [["", t("The most mentioned")], ...found.map(({ keyword }) => [keyword, keyword])];
  const onchange = (event) => go(here({ keyword: event.target.value }));
  const title = t("Mentions a month");
  const columns = [
    { label: t("Month"), look: "any", cell: (step) => (step ? month(step) : t("No date")) },
    ...shown.map(({ keyword, months, undated }) => ({ label: keyword, look: "num", cell: (step) => number(step ? (months[step] ?? 0) : undated) })),
  ];
  return [
    panel(
      title,
      select("keyword", choices, chosen[0]?.keyword ?? "", { "aria-label": t("Keyword"), onchange }),
      steps.length ? seriesChart(steps.map(month), series, title) : empty(t("No date"), t("None of these articles says when it was published.")),
    ),
    panel(null, null, table(columns, [...dated.reverse(), ...(shown.some(({ undated }) => undated) ? [null] : [])])),
  ];
}

function render(found, { name }) {
  const add = h("a.button", { href: to("start", { extend: name }) }, t("Add keywords"));
  return [
    heading(t("Trends"), t("Each keyword's mentions in articles, by month of publication. Reprints count once."), downloadMenu(name, { trends: t("Trends") })),
    found.length ? figure(found) : panel(null, null, empty(t("No article mentions a keyword"), t("Keywords that you add are also counted on the pages already fetched."), add)),
  ];
}

export const trends = { needsCrawl: true, load: ({ name }) => getPatiently("trends", { name }), render, everyS: whileRunning };
