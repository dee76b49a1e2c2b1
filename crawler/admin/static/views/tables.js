// The views that are one of a crawl's tables.

import { declared } from "../declared.js";
import { h } from "../dom.js";
import { bars } from "../figures.js";
import { date, language, number, phrase, t, withLabels } from "../i18n.js";
import { badge, empty, heading, link, marked, panel, readable, select, urlLink } from "../parts.js";
import { go, here, route, to } from "../route.js";
import { anyCell, chosenRows, loadRows, pagedTable, searchBox } from "../table.js";
import { downloadMenu } from "./actions.js";

const CHARTED_WORDS = 25;
const REFRESH_S = 2;

export const whileRunning = (_, crawl) => crawl.state === "running" && REFRESH_S;

const context = (text, word) => h("span.context", marked(text, word));
const wordAddress = (word) => to("search", { q: word });

/** `describe(crawl, listing)` gives the view's words and columns, anew each time since the language can change. */
export function tableView(table, describe, load = ({ name }) => loadRows(name, table)) {
  function render(listing, crawl) {
    const { title, note, filter, columns, none, downloads, reasons, above, beside } = describe(crawl, listing);
    const rows = panel(
      null,
      [searchBox(filter), reasons && reasonChooser(reasons)],
      listing.reading && h("p.body.muted", { role: "status" }, t("Still reading the pages…")),
      (!listing.reading || listing.rows.length > 0) && pagedTable(columns, listing, empty(...none)),
    );
    return [
      heading(title, note, downloadMenu(crawl.name, { [table]: title, ...downloads }, { [table]: chosenRows() })),
      above,
      beside && listing.rows.length ? h("div.columns.two.top", beside(listing.rows), rows) : rows,
    ];
  }
  return { needsCrawl: true, load, render, everyS: whileRunning };
}

const reasonsOf = (crawl, ...states) => crawl.reasons.filter(({ state }) => states.includes(state)).map(({ reason }) => reason);

function reasonChooser(reasons) {
  const chosen = route().values.reason ?? "";
  const choices = [...new Set([...reasons, chosen])].filter(Boolean).sort().map((reason) => [reason, withLabels(phrase(reason))]);
  const onchange = (event) => go(here({ reason: event.target.value, offset: null }));
  return select("reason", [["", t("Any reason")], ...choices], chosen, { "aria-label": t("Reason"), onchange });
}

export const pages = tableView("pages", () => ({
  title: t("Pages"),
  note: t("Every page that was fetched and read."),
  filter: t("Filter by title or address"),
  downloads: { links: t("Links") },
  none: [t("No pages yet"), t("Pages appear here as they are fetched. If none come, see the overview.")],
  columns: [
    { label: t("Title"), look: "half", sort: "title", cell: (row) => urlLink("page", row.url, row.title) },
    { label: t("Address"), look: "half muted minor", sort: "url", cell: (row) => h("span.clip", { title: row.url }, readable(row.url)) },
    { label: t("Depth"), look: "num minor", sort: "depth", cell: (row) => row.depth },
    { label: t("Fetched"), look: "num muted", sort: "fetched_at", cell: (row) => date(row.fetched_at) },
  ],
}));

export const contacts = tableView("emails", () => ({
  title: t("Contacts"),
  note: t("Each email address, with the page on which it was first found."),
  filter: t("Filter addresses"),
  downloads: { sites: t("By site") },
  none: [t("No addresses yet"), t("To find them sooner, start a crawl that fetches contact pages first.")],
  columns: [
    { label: t("Email"), look: "name", sort: "email", cell: (row) => h("span", { title: row.email }, row.email) },
    { label: t("Context"), look: "half muted below", cell: (row) => context(row.context, row.email) },
    { label: t("Found on"), look: "third below", cell: (row) => urlLink("page", row.url) },
    { label: t("Pages"), look: "num", sort: "page_count", cell: (row) => number(row.page_count) },
  ],
}));

export const keywords = tableView("keywords", (crawl) => ({
  title: t("Keywords"),
  note: t("Each page that has one of the crawl's keywords."),
  filter: t("Filter by keyword or context"),
  none: [
    t("No keyword hits"),
    t("Keywords that you add are also counted on the pages already fetched."),
    h("a.button", { href: to("start", { extend: crawl.name }) }, t("Add keywords")),
  ],
  columns: [
    { label: t("Keyword"), look: "name", sort: "keyword", cell: (row) => row.keyword },
    { label: t("Context"), look: "half muted below", cell: (row) => context(row.context, row.keyword) },
    { label: t("Page"), look: "third below", cell: (row) => urlLink("page", row.url) },
    { label: t("Count"), look: "num", sort: "count", cell: (row) => number(row.count) },
  ],
}));

export const words = tableView("words", () => ({
  title: t("Top words"),
  note: t("Choose a word to see its pages. Common words such as “the” are left out."),
  filter: t("Filter words"),
  none: [t("No words yet"), t("Words are counted a few seconds after their pages arrive.")],
  columns: [
    { label: t("Word"), look: "wide", sort: "word", cell: (row) => link(wordAddress(row.word), row.word) },
    { label: t("Count"), look: "num", sort: "count", cell: (row) => number(row.count) },
    { label: t("Pages"), look: "num", sort: "page_count", cell: (row) => number(row.page_count) },
  ],
  beside: (rows) => {
    const byPages = route().values.sort === "page_count";
    const item = (row) => ({ label: row.word, count: byPages ? row.page_count : row.count, address: wordAddress(row.word) });
    return panel(byPages ? t("Pages") : t("Count"), null, bars(rows.slice(0, CHARTED_WORDS).map(item)));
  },
}));

const reasonCell = (row) => h("span", { title: row.detail }, row.reason && withLabels(phrase(row.reason)));

const foundOn = (row) => h("div.labelled", h("span.muted", t("Found on")), row.url === row.target ? t("a seed") : urlLink("why", row.url));

export const broken = tableView("broken", (crawl, listing) => ({
  title: t("Broken links"),
  note: t("Each link that failed, and the page that holds it."),
  filter: t("Filter by address"),
  reasons: [...reasonsOf(crawl, "failed"), ...listing.rows.map((row) => row.reason)],
  downloads: { link_warnings: t("Link warnings") },
  none: [t("No broken links"), t("Links that could not be judged are under Link warnings.")],
  columns: [
    { label: t("Link"), look: "half", sort: "target", cell: (row) => urlLink("why", row.target) },
    { label: t("Text"), look: "muted minor", cell: (row) => h("span.clip", { title: row.text }, row.text) },
    { label: t("Reason"), look: "below", sort: "reason", cell: reasonCell },
    { label: t("Found on"), look: "half below", sort: "url", cell: foundOn },
  ],
}));

export const urls = tableView("urls", (crawl) => ({
  title: t("URLs"),
  note: t("Every URL in scope, and what became of it."),
  filter: t("Filter by address"),
  reasons: reasonsOf(crawl, "failed", "skipped"),
  none: [t("No URLs yet"), t("Add seeds to the crawl from its overview.")],
  columns: [
    { label: t("Address"), look: "wide", sort: "url", cell: (row) => urlLink("why", row.url) },
    { label: t("State"), cell: (row) => badge(row.state) },
    { label: t("Reason"), look: "muted below", cell: reasonCell },
    { label: t("Status"), look: "num minor", cell: (row) => row.status },
    { label: t("Depth"), look: "num minor", cell: (row) => row.depth },
  ],
}));

export const wordsOf = ({ title, about, chinese }) => (language() !== "en" && chinese) || [title, about];

/** The view of a table that has none of its own, from its declaration alone. */
export const declaredView = (table) =>
  tableView(table.name, (crawl, listing) => ({
    title: wordsOf(table)[0],
    note: wordsOf(table)[1],
    filter: t("Filter rows"),
    none: [t("No rows yet"), wordsOf(table)[1]],
    columns: Object.entries(listing.columns).map(([name, type]) => ({
      label: name,
      look: type === "int" || type === "float" ? "num any" : "any",
      sort: name,
      cell: (row) => anyCell(name === "reason" && table.name !== "items" ? phrase(row.reason) : row[name]),
    })),
  }));

/** The tables that have a view written for them. */
const HAND_MADE = ["pages", "emails", "keywords", "words", "broken", "urls", "changes", "sites", "trends"];

export const withoutOwnView = () => declared.tables.filter(({ name }) => !HAND_MADE.includes(name));
