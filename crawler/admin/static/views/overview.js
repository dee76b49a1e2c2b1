import { get } from "../api.js";
import { h } from "../dom.js";
import { balanceBar, bars, STATES, timeChart } from "../figures.js";
import { clock, date, duration, number, percent, phrase, rate, t } from "../i18n.js";
import { live } from "../live.js";
import { badge, empty, heading, link, notice, panel, urlLink } from "../parts.js";
import { to } from "../route.js";
import { table } from "../table.js";
import { crawlActions } from "./actions.js";
import { hostColumns } from "./hosts.js";

const WINDOW_S = 300;
const LEAST_WINDOW_S = 30;
const REASONS = 8;

/** The store gives the pace so far. While the crawl runs, each pushed overview adds a point. */
async function load({ name, state, started_at }) {
  const ageS = Math.ceil(live.now.at - started_at);
  const last_s = state === "running" ? Math.min(WINDOW_S, Math.max(LEAST_WINDOW_S, ageS)) : null;
  const { start, step_s, rates } = await get("pace", { name, last_s });
  const points = rates.map((value, at) => [start + (at + 0.5) * step_s, value]);
  // A running crawl's last step is not over, and a single step needs a second point to make a line.
  if (last_s) points.pop();
  else if (points.length === 1) points.push([points[0][0] + step_s, points[0][1]]);
  return { points };
}

function extend(data, crawl) {
  const { at } = live.now;
  if (crawl.state !== "running" || live.rate === null || at <= data.points.at(-1)?.[0]) return;
  data.points = [...data.points.filter(([then]) => at - then <= WINDOW_S), [at, live.rate]];
}

function warnings(crawl) {
  const advice = {
    stopped: t("Nothing is running this crawl. Resume it to go on from here."),
    queued: t("Another crawl is using the store. This one starts when that one ends or is paused."),
  }[crawl.state];
  const nothing = crawl.state === "finished" && !crawl.pages && t("No page could be fetched. The reasons are below.");
  const shells =
    crawl.script_shells > 0 &&
    t("Pages that are empty until a browser runs their scripts: {n}. The option --render auto reads them.", { n: number(crawl.script_shells) });
  const said = [...crawl.warnings.map(phrase), advice, nothing, shells].filter(Boolean);
  return h("div.notices", said.map((text) => notice("warn", text)));
}

function figures(crawl) {
  const figure = (key, label, value, note) =>
    h("div", h("dt", label), h("dd", { "data-figure": key }, value), h("dd.muted", note));
  const tookS = (crawl.finished_at ?? live.now.at) - crawl.round_started_at;
  const isRunning = crawl.state === "running";
  const now = live.rate ?? 0;
  const left = isRunning && now > 0 && t("about {time} at this pace", { time: duration(crawl.pending / now) });
  const tried = crawl.fetched + crawl.failed;
  return h(
    "dl.panel.figures",
    figure("pages", t("Pages"), number(crawl.pages), t("from {n} URLs found", { n: number(crawl.discovered) })),
    crawl.finished
      ? figure("rate", t("Pages a second"), rate(crawl.pages / Math.max(tookS, 1)), t("on average"))
      : figure("rate", t("Pages a second"), rate(now), t("now")),
    figure("pending", t("Pending"), number(crawl.pending), left),
    figure("failed", t("Failed"), number(crawl.failed), tried > 0 && t("{share} of those tried", { share: percent(crawl.failed / tried) })),
    figure("time", crawl.finished ? t("Took") : t("Since the start"), duration(tookS), date(crawl.round_started_at)),
  );
}

function balance(crawl) {
  const row = (state) =>
    h(
      "li",
      h(`i.${state}`),
      h("span", phrase(state)),
      h("b.num", number(crawl[state])),
      h("span.num.muted", percent(crawl[state] / (crawl.discovered || 1))),
    );
  const outside = t("{n} more are out of scope.", { n: number(crawl.out_of_scope) });
  return panel(
    t("URLs"),
    link(to("urls"), t("All")),
    h("div.body.stack", balanceBar(crawl), h("ul.legend", STATES.map(row)), crawl.out_of_scope > 0 && h("p.muted", outside)),
  );
}

function reasons(crawl) {
  const item = ({ state, reason, count }) => ({ label: phrase(reason), count, look: state, address: to("urls", { reason }) });
  return panel(
    t("Failed and skipped, by reason"),
    link(to("broken"), t("Broken links")),
    crawl.reasons.length
      ? bars(crawl.reasons.slice(0, REASONS).map(item))
      : empty(t("None so far"), t("No URL has failed or been skipped.")),
  );
}

function busiest(crawl) {
  const columns = hostColumns().map(({ sort, ...column }) => column);
  return panel(t("Busiest hosts"), link(to("hosts"), t("All")), table(columns, crawl.hosts));
}

function latest() {
  const columns = [
    { label: t("Page"), look: "wide", cell: (row) => urlLink("page", row.url, row.title) },
    { label: t("Fetched"), look: "num muted", cell: (row) => clock(row.fetched_at) },
  ];
  return live.now.latest.length > 0 && panel(t("Latest pages"), link(to("pages"), t("All")), table(columns, live.now.latest));
}

function render(data, crawl) {
  extend(data, crawl);
  const title = t("Pages a second");
  return [
    heading([crawl.name, " ", badge(crawl.state)], null, crawlActions(crawl)),
    warnings(crawl),
    figures(crawl),
    h(
      "div.columns.two-one",
      panel(
        title,
        h("span.muted", crawl.state === "running" ? t("live") : t("the whole crawl")),
        data.points.length ? timeChart(data.points, title) : empty(t("No pages yet"), t("The chart starts with the first page.")),
      ),
      balance(crawl),
    ),
    h("div.columns.two-one", h("div.pair", busiest(crawl), latest()), reasons(crawl)),
  ];
}

export const overview = { needsCrawl: true, load, render };
