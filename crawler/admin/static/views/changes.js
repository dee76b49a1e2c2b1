import { get } from "../api.js";
import { h } from "../dom.js";
import { t } from "../i18n.js";
import { badge, empty, heading, panel, urlLink } from "../parts.js";
import { offset, pager } from "../table.js";
import { crawlActions, downloadMenu } from "./actions.js";

const PAGE_CHANGES = 20;
const MAX_CHIPS = 20;

async function load({ name }) {
  const asked = { name, limit: PAGE_CHANGES, offset: offset() };
  const [rows, counts] = await Promise.all([get("changes", asked), get("changes/counts", { name })]);
  const total = counts.new + counts.changed + counts.gone;
  return { rows, counts, total, more: offset() + rows.length < total };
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

function render(listing, crawl) {
  const none = empty(t("No changes"), t("When the crawl has finished, recrawl it to see which pages are new, changed or gone."));
  const actions = [crawl.state === "finished" && crawlActions(crawl)[0], downloadMenu(crawl.name, { changes: t("Changes") })];
  return [
    heading(t("Changes"), listing.total > 0 && t("The last recrawl found {new} new, {changed} changed and {gone} gone.", listing.counts), actions),
    panel(null, null, listing.rows.length || offset() ? [h("ul.list.roomy", listing.rows.map(entry)), pager(listing, PAGE_CHANGES)] : none),
  ];
}

export const changes = { needsCrawl: true, load, render };
