// The contact sheet: the table `sites`, with how complete it is.

import { getPatiently } from "../api.js";
import { h } from "../dom.js";
import { figure } from "../figures.js";
import { adviceFor, number, percent, phrase, t, withLabels } from "../i18n.js";
import { link, outsideLink, panel, readable } from "../parts.js";
import { here, to } from "../route.js";
import { anyCell, loadRows, table } from "../table.js";
import { tableView } from "./tables.js";

/** The list's own columns stand between the seed and this one. */
const FIRST_FOUND = "best_email";

async function load({ name }) {
  const [listing, counts] = await Promise.all([loadRows(name, "sites"), getPatiently("contacts/counts", { name })]);
  return { ...listing, counts };
}

function completeness({ rows, with_address, with_phone, shortfalls }) {
  const share = (count) => rows > 0 && percent(count / rows);
  const columns = [
    { label: t("Reason"), cell: ({ reason }) => link(here({ reason, q: null, offset: null }), withLabels(phrase(reason))), look: "name" },
    { label: t("Rows"), look: "num", cell: ({ count }) => number(count) },
    { label: t("What to do"), look: "wide muted below", cell: ({ reason }) => h("span.context", adviceFor(reason)) },
  ];
  return [
    h(
      "dl.panel.figures",
      figure("rows", t("Rows"), number(rows)),
      figure("with", t("With an address"), number(with_address), share(with_address)),
      figure("phone", t("With a phone number"), number(with_phone), share(with_phone)),
      figure("without", t("With no address"), number(rows - with_address), share(rows - with_address)),
    ),
    shortfalls.length > 0 && panel(t("Why rows have no address"), null, table(columns, shortfalls)),
  ];
}

function describe(crawl, { columns, counts }) {
  const names = Object.keys(columns);
  const own = (name, at) => ({ label: name, look: at ? "any minor" : "any below", sort: name, cell: (row) => anyCell(row[name]) });
  const address = (row) => row.best_email ?? h("span.muted", withLabels(phrase(row.reason ?? "")));
  const page = ({ contact_page: url }) => url && outsideLink(url, readable(url));
  return {
    title: t("Contact sheet"),
    note: t("A row for each line of your list. The download has every column."),
    filter: t("Filter rows"),
    reasons: counts.shortfalls.map(({ reason }) => reason),
    above: completeness(counts),
    none: [t("No rows yet"), t("Add seeds to the crawl from its overview.")],
    columns: [
      { label: t("Site"), look: "any", sort: "seed", cell: (row) => h("a.clip", { href: to("why", { url: row.final_url ?? row.seed }) }, readable(row.seed) || "—") },
      ...names.slice(1, names.indexOf(FIRST_FOUND)).map(own),
      { label: t("Email"), look: "below", sort: FIRST_FOUND, cell: address },
      { label: t("Phones"), look: "below", sort: "phones", cell: (row) => anyCell(row.phones) },
      { label: t("Contact page"), look: "any below", sort: "contact_page", cell: page },
    ],
  };
}

export const sites = tableView("sites", describe, load);
