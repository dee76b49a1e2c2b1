import { get, post } from "../api.js";
import { h } from "../dom.js";
import { number, phrase, rate, t } from "../i18n.js";
import { button, empty, field, form, heading, input, panel } from "../parts.js";
import { loadRows, pagedTable, searchBox, table } from "../table.js";

export const hostColumns = () => [
  { label: t("Host"), look: "name", sort: "host", cell: (row) => h("span", { title: row.host }, row.host) },
  { label: t("Backlog"), look: "num", sort: "backlog", cell: (row) => number(row.backlog) },
  { label: t("Pages"), look: "num minor", sort: "pages", cell: (row) => number(row.pages) },
  { label: t("Rate"), look: "num", cell: (row) => rate(row.rate) },
  { label: t("Limited by"), look: "wide muted below", cell: (row) => h("span.clip", { title: phrase(row.limit) }, phrase(row.limit)) },
];

const rateInWords = (value) => (value === null ? t("unlimited") : String(value));

async function setRate(hosts, written, element) {
  const value = written.trim() === t("unlimited") ? "unlimited" : written.trim() || "default";
  await post("rates/set", { hosts, rate: value });
  if (element?.matches(".row")) element.reset();
  else if (element?.contains(document.activeElement)) document.activeElement.blur(); // The rows may move again.
  return value === "default" ? t("The rule for {hosts} is removed.", { hosts }) : t("The rate for {hosts} is now {rate}.", { hosts, rate: written });
}

/** An emptied box removes the host's rule. */
function rateEditor(host, rules) {
  const value = Object.hasOwn(rules, host) ? rateInWords(rules[host]) : "";
  const box = input("rate", { value, required: !value, placeholder: t("req/s"), "aria-label": t("Rate for {host}", { host }) });
  return form(".inline", (values, element) => setRate(host, values.rate, element), box, h("button", t("Set")));
}

function rules(rates, crawl) {
  const columns = [
    { label: t("Hosts"), look: "wide", cell: ([hosts]) => hosts },
    { label: t("Requests a second"), look: "num", cell: ([, value]) => rateInWords(value) },
    { label: "", look: "controls", cell: ([hosts]) => button(t("Remove"), () => setRate(hosts, ""), ".quiet") },
  ];
  const rows = Object.entries(rates.hosts);
  return panel(
    t("Rate rules"),
    h("span.muted", t("Without a rule, this crawl's rate holds: {rate}", { rate: rateInWords(rates.crawls[crawl.name]) })),
    h("div", rows.length > 0 && table(columns, rows, ([hosts]) => hosts)),
    form(
      ".body.row",
      (values, element) => setRate(values.hosts, values.rate, element),
      field(t("Host or pattern"), input("hosts", { required: true, placeholder: "*.example.org" })),
      field(t("Requests a second"), input("rate", { required: true, placeholder: t("5, or unlimited") })),
      h("button", t("Add rule")),
    ),
  );
}

function render([listing, rates], crawl) {
  const columns = [...hostColumns(), { label: t("Set rate"), look: "controls", cell: (row) => rateEditor(row.host, rates.hosts) }];
  const none = empty(t("No hosts yet"), t("A host appears here once it has a URL to fetch."));
  return [
    heading(t("Hosts"), t("Rates are requests a second. A rule holds for every crawl, and at once.")),
    panel(null, searchBox(t("Filter hosts")), pagedTable(columns, listing, none, (row) => row.host)),
    rules(rates, crawl),
  ];
}

export const hosts = { needsCrawl: true, everyS: () => 1.5, load: ({ name }) => Promise.all([loadRows(name, "hosts"), get("rates")]), render };
