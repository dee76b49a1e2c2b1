// What has happened to a crawl, and who asked for it.

import { get } from "../api.js";
import { h } from "../dom.js";
import { date, number, phrase, t, withLabels } from "../i18n.js";
import { empty, heading, link, panel } from "../parts.js";
import { to } from "../route.js";
import { table } from "../table.js";

const MOST_EVENTS = 500;

/** The events that call for something, with where it is done. */
const remedies = () => ({
  failing: link(to("urls"), t("See the reasons")),
  blocked: link(to("hosts"), t("Lower the rate")),
});

/** `events` have the oldest first, and are shown with the newest first. */
export function logTable(events) {
  const detail = ({ kind, detail }) => h("span.context", withLabels(phrase(detail)), " ", remedies()[kind]);
  const columns = [
    { label: t("Event"), cell: ({ kind }) => h("b", phrase(kind)) },
    { label: t("Details"), look: "wide muted below", cell: detail },
    { label: t("By"), look: "muted minor", cell: ({ by }) => by },
    { label: t("Time"), look: "num muted when", cell: ({ at }) => date(at) },
  ];
  return events.length ? table(columns, events.toReversed()) : empty(t("None so far"), t("What happens to the crawl is noted here."));
}

function render(events) {
  const part = events.length === MOST_EVENTS && h("span.muted", t("the last {n}", { n: number(MOST_EVENTS) }));
  return [heading(t("Log"), t("What happens to the crawl is noted here.")), panel(null, part, logTable(events))];
}

export const log = { needsCrawl: true, everyS: () => 3, load: ({ name }) => get("log", { name, limit: MOST_EVENTS }), render };
