import { get } from "../api.js";
import { h } from "../dom.js";
import { number, phrase, t } from "../i18n.js";
import { badge, empty, heading, link, notice, panel, urlLink } from "../parts.js";
import { to } from "../route.js";
import { offset, pager } from "../table.js";
import { crawlActions, downloadMenu } from "./actions.js";
import { whileRunning } from "./tables.js";

const PAGE_CHANGES = 20;
const MAX_CHIPS = 20;

async function load({ name }) {
  const asked = { name, limit: PAGE_CHANGES, offset: offset() };
  const [rows, counts, coverage] = await Promise.all([get("changes", asked), get("changes/counts", { name }), get("changes/coverage", { name })]);
  const total = counts.new + counts.changed + counts.gone;
  return { rows, counts, coverage, total, more: offset() + rows.length < total };
}

function difference(diff) {
  const look = (line) => ({ "+": "ins", "-": "del", "@": "span.muted" })[line[0]] ?? "span";
  const lines = diff.split("\n");
  // What comes before the first hunk only names the two sides.
  const shown = lines.slice(Math.max(0, lines.findIndex((line) => line.startsWith("@@")))).filter(Boolean);
  return h("pre.diff", shown.map((line) => h(look(line), line)));
}

/** What came or went beside the text. All of a new page's links are new, which is not worth showing. */
function chips(change, way, side) {
  const fields = Object.entries(change.fields_changed).filter(([, values]) => values[side] != null);
  const all = [
    change[`${side}_title`],
    ...fields.map(([name, values]) => `${name}: ${JSON.stringify(values[side])}`),
    ...change[`items_${way}`].map((item) => JSON.stringify(item)),
    ...change[`emails_${way}`],
    ...change[`keywords_${way}`],
    ...(change.change === "changed" ? change[`links_${way}`] : []),
  ].filter(Boolean);
  return all.length > MAX_CHIPS ? [...all.slice(0, MAX_CHIPS), "…"] : all;
}

function entry(change) {
  const came = chips(change, "added", "new").map((each) => h("ins", `+ ${each}`));
  const went = chips(change, "removed", "old").map((each) => h("del", `− ${each}`));
  return h(
    "li",
    { "data-key": change.url },
    h("div.subject", badge(change.change), urlLink(change.change === "gone" ? "why" : "page", change.url)),
    came.length + went.length > 0 && h("div.chips", came, went),
    change.diff && h("details", { open: change.change === "changed" }, h("summary", t("Text")), difference(change.diff)),
  );
}

/** What the recrawl could not see is not known to be unchanged. */
function unseen({ coverage }, crawl) {
  const why = ({ state, reason, count }) => {
    const label = t("{what}: {n}", { what: phrase(reason || state), n: number(count) });
    return h("li", link(reason ? to("urls", { reason }) : to("overview"), label));
  };
  const count = coverage.unseen.reduce((sum, each) => sum + each.count, 0);
  const waits = crawl.waiting.filter(({ kind }) => kind === "away" || kind === "blocked");
  return [
    count > 0 &&
      notice(
        "warn",
        t("Pages that the recrawl could not see: {n}. They are kept as they were, and may have changed.", { n: number(count) }),
        h("ul", coverage.unseen.map(why)),
      ),
    coverage.recrawled && waits.length > 0 && notice("warn", link(to("overview"), t("The recrawl cannot reach {site}, and waits for it.", { site: waits[0].subject }))),
    crawl.finished && coverage.left_alone > 0 && h("p.muted", t("Known pages that it did not ask for: {n}", { n: number(coverage.left_alone) })),
  ];
}

function nothing({ coverage }, crawl) {
  if (!coverage.recrawled) {
    return empty(t("Not recrawled yet"), t("When the crawl has finished, recrawl it to see which pages are new, changed or gone."));
  }
  if (coverage.unseen.length || !crawl.finished) {
    return empty(t("Not all pages have been compared"), t("None of those that were compared has changed."));
  }
  return empty(t("No changes"), t("The last recrawl found the pages as they were."));
}

function render(listing, crawl) {
  const none = nothing(listing, crawl);
  const actions = [crawl.state === "finished" && crawlActions(crawl)[0], downloadMenu(crawl.name, { changes: t("Changes") })];
  return [
    heading(t("Changes"), listing.total > 0 && t("The last recrawl found {new} new, {changed} changed and {gone} gone.", listing.counts), actions),
    unseen(listing, crawl),
    panel(null, null, listing.rows.length || offset() ? [h("ul.list.roomy", listing.rows.map(entry)), pager(listing, PAGE_CHANGES)] : none),
  ];
}

export const changes = { needsCrawl: true, load, render, everyS: whileRunning };
