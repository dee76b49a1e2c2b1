import { get } from "../api.js";
import { h } from "../dom.js";
import { bars } from "../figures.js";
import { date, number, t } from "../i18n.js";
import { heading, marked, outsideLink, panel, urlLink } from "../parts.js";
import { route, to } from "../route.js";

const CHARTED_WORDS = 12;

const list = (title, aside, items) => items.length > 0 && panel(title, aside, h("ul.list", items.map((item) => h("li", item))));

function facts(found) {
  const written = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const rows = [
    [t("Status"), found.status],
    [t("Fetched"), date(found.fetched_at)],
    [t("Depth"), found.depth],
    [t("Found on"), found.found_on ? urlLink("why", found.found_on) : t("a seed")],
    ...(found.note ? [[t("Note"), found.note]] : []),
    ...Object.entries(found.fields).map(([name, value]) => [name, written(value)]),
  ];
  return panel(t("Details"), null, h("dl.body.facts", rows.map(([name, value]) => [h("dt", name), h("dd", value)])));
}

function render(found) {
  const sought = [...found.keywords.map((hit) => hit.keyword), ...(route().values.q?.split(/[\s"]+/) ?? [])];
  const part = (shown, total) => h("span.muted", shown < total && t("the first {n} of {total}", { n: number(shown), total: number(total) }));
  const word = ([label, count]) => ({ label, count, address: to("search", { q: label }) });
  const hit = ({ keyword, count, context }) => [h("b", `${keyword} × ${count}`), h("p.muted", marked(context, [keyword]))];
  return [
    heading(found.title || t("A page without a title"), outsideLink(found.url), h("a.button", { href: to("why", { url: found.url }) }, t("Why this URL?"))),
    h(
      "div.columns.two-one.top",
      panel(t("Text"), part([...found.text].length, found.text_chars), h("div.body.prose", marked(found.text, sought))),
      h(
        "div.stack",
        facts(found),
        list(t("Contacts"), null, found.emails),
        list(t("Keywords"), null, found.keywords.map(hit)),
        found.top_words.length > 0 && panel(t("Top words"), null, bars(found.top_words.slice(0, CHARTED_WORDS).map(word))),
        list(t("Links"), part(found.links.length, found.link_count), found.links.map((url) => urlLink("why", url))),
      ),
    ),
  ];
}

export const page = { needsCrawl: true, load: ({ name }) => get("page", { name, url: route().values.url }), render };
