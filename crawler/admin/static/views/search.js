import { get } from "../api.js";
import { h } from "../dom.js";
import { number, t } from "../i18n.js";
import { empty, heading, panel, pieces, readable } from "../parts.js";
import { route, to } from "../route.js";
import { offset, pager, searchBox } from "../table.js";

const PAGE_RESULTS = 20;

async function load({ name }) {
  const { q } = route().values;
  if (!q) return {};
  const found = await get("search", { name, query: q, limit: PAGE_RESULTS, offset: offset() });
  return { ...found, q };
}

function results({ q, results: rows, total, unindexed }) {
  if (!q) return empty(t("Search the text of every page"), t("All the words must occur. Put a phrase in double quotes."));
  if (!rows.length) return empty(unindexed ? t("None so far") : t("Nothing matches"), t("Try fewer or shorter words."));
  const result = ({ url, title, snippet }) =>
    h(
      "li",
      h("a.clip.hit", { href: to("page", { url, q }) }, title || readable(url)),
      h("small.clip.muted", readable(url)),
      h("p", pieces(snippet)),
    );
  return [h("ul.list.roomy", rows.map(result)), pager({ rows, total, more: offset() + rows.length < total }, PAGE_RESULTS)];
}

export const search = {
  needsCrawl: true,
  load,
  // Each search indexes some more pages.
  everyS: (found) => found.unindexed && 0.1,
  render: (found) => [
    heading(t("Search"), t("The best matches come first. Chinese needs no spaces.")),
    panel(
      null,
      [searchBox(t("Search the pages")), found.unindexed > 0 && h("span.muted", t("Indexing: {n} pages to go", { n: number(found.unindexed) }))],
      results(found),
    ),
  ],
};
