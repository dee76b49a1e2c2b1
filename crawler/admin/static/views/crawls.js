import { h } from "../dom.js";
import { balanceBar } from "../figures.js";
import { date, number, t } from "../i18n.js";
import { live } from "../live.js";
import { badge, empty, heading, link, newCrawlButton, panel } from "../parts.js";
import { to } from "../route.js";
import { table } from "../table.js";
import { crawlActions } from "./actions.js";

export const noCrawlsYet = () =>
  empty(t("No crawls yet"), t("Give it the address of a site, and watch its pages, contacts and words come in."), newCrawlButton());

function render() {
  if (!live.now.crawls.length) return noCrawlsYet();
  const columns = [
    { label: t("Name"), look: "name", cell: ({ name }) => link(to("overview", { crawl: name }), name) },
    { label: t("State"), cell: (crawl) => badge(crawl.state) },
    { label: t("Progress"), look: "wide minor", cell: balanceBar },
    { label: t("Pages"), look: "num", cell: (crawl) => number(crawl.pages) },
    { label: t("Pending"), look: "num minor", cell: (crawl) => number(crawl.pending) },
    { label: t("Failed"), look: "num minor", cell: (crawl) => number(crawl.failed) },
    { label: t("Started"), look: "muted minor", cell: (crawl) => date(crawl.started_at) },
    { label: "", look: "controls", cell: (crawl) => h("div.actions", crawlActions(crawl)) },
  ];
  const note = live.now.service
    ? t("The service runs these crawls side by side.")
    : t("No service is running, so crawls started here run on this machine, one at a time.");
  return [
    heading(t("Crawls"), note, newCrawlButton()),
    h("div.with-menus", panel(null, null, table(columns, live.now.crawls, (crawl) => crawl.name))),
  ];
}

export const crawls = { render };
