import { get } from "../api.js";
import { h } from "../dom.js";
import { balanceBar, bars, figure, STATES, timeChart } from "../figures.js";
import { adviceFor, clock, date, duration, number, percent, phrase, rate, t, withLabels } from "../i18n.js";
import { live } from "../live.js";
import { badge, empty, heading, link, notice, panel, urlLink } from "../parts.js";
import { to } from "../route.js";
import { table } from "../table.js";
import { crawlActions } from "./actions.js";
import { hostColumns } from "./hosts.js";
import { logTable } from "./log.js";
import { traps, waits } from "./obstacles.js";

const WINDOW_S = 300;
const LEAST_WINDOW_S = 30;
const REASONS = 8;
const LEAST_TOOK_S = 0.1;
const OVERDUE_S = 10;

/** The store gives the pace so far. While the crawl runs, each pushed overview adds a point. */
async function load({ name, state, started_at, finished }) {
  const ageS = Math.ceil(live.now.at - started_at);
  const last_s = state === "running" ? Math.min(WINDOW_S, Math.max(LEAST_WINDOW_S, ageS)) : null;
  const [{ start, step_s, rates }, pages] = await Promise.all([get("pace", { name, last_s }), finished && get("pace/pages", { name })]);
  const points = rates.map((value, at) => [start + (at + 0.5) * step_s, value]);
  // A running crawl's last step is not over, and a single step needs a second point to make a line.
  if (last_s) points.pop();
  else if (points.length === 1) points.push([points[0][0] + step_s, points[0][1]]);
  return { points, pages };
}

function extend(data, crawl) {
  const { at } = live.now;
  if (crawl.state !== "running" || live.rate === null || at <= data.points.at(-1)?.[0]) return;
  data.points = [...data.points.filter(([then]) => at - then <= WINDOW_S), [at, live.rate]];
}

function warnings(crawl) {
  const advice = {
    stopped: crawl.out_of_patience
      ? t("The crawl has run out of patience. It still looks in, and goes on when it can.")
      : t("Nothing is running this crawl. Resume it to go on from here."),
    queued: t("Another crawl is using the store. This one starts when that one ends or is paused."),
  }[crawl.state];
  const nothing = crawl.state === "finished" && !crawl.pages && t("No page could be fetched. The reasons are below.");
  const shells =
    crawl.script_shells > 0 &&
    t("Pages that are empty until a browser runs their scripts: {n}. To read them, put auto in “Load in a browser”.", { n: number(crawl.script_shells) });
  const isOverdue = crawl.state === "finished" && crawl.next_round_at && live.now.at > crawl.next_round_at + OVERDUE_S;
  const overdue = isOverdue && t("The next round is overdue. If no other crawl is running, press Recrawl to take up the watch again.");
  const said = [...crawl.warnings.map(phrase), advice, nothing, shells, overdue].filter(Boolean);
  return h("div.notices", said.map((text) => notice("warn", text)));
}

function figures(data, crawl) {
  const tookS = crawl.worked_s + (crawl.working_since ? live.now.at - crawl.working_since : 0);
  const isRunning = crawl.state === "running";
  const now = live.rate ?? 0;
  const left = isRunning && now > 0 && t("about {time} at this pace", { time: duration(crawl.pending / now) });
  const when = crawl.next_round_at && crawl.finished ? t("next round: {time}", { time: date(crawl.next_round_at) }) : date(crawl.round_started_at);
  const tried = crawl.fetched + crawl.failed;
  return h(
    "dl.panel.figures",
    figure("pages", t("Pages"), number(crawl.pages), t("from {n} URLs found", { n: number(crawl.discovered) })),
    crawl.finished && data.pages !== false
      ? figure("rate", t("Pages a second"), rate(data.pages / Math.max(tookS, LEAST_TOOK_S)), t("on average"))
      : figure("rate", t("Pages a second"), rate(now), t("now")),
    figure("pending", t("Pending"), number(crawl.pending), left),
    figure("failed", t("Failed"), number(crawl.failed), tried > 0 && t("{share} of those tried", { share: percent(crawl.failed / tried) })),
    figure("time", crawl.finished ? t("Took") : t("Time so far"), duration(tookS), when),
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
  const item = ({ state, reason, count }) => ({ label: withLabels(phrase(reason)), hint: adviceFor(reason), count, look: state, address: to("urls", { reason }) });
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
    figures(data, crawl),
    waits(crawl),
    traps(crawl),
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
    panel(t("Log"), link(to("log"), t("All")), logTable(live.now.log)),
  ];
}

export const overview = { needsCrawl: true, load, render };
