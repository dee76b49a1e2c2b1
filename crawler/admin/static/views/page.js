import { get } from "../api.js";
import { h } from "../dom.js";
import { bars } from "../figures.js";
import { date, number, t } from "../i18n.js";
import { heading, marked, outsideLink, panel, pieces, urlLink } from "../parts.js";
import { here, route, to } from "../route.js";

const CHARTED_WORDS = 12;
const PART_CHARS = 50_000;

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

/** A long text comes in parts. */
function parts({ text, text_start: start, text_chars: total }) {
  const end = start + [...text].length;
  const step = (label, at) => h("a.button", { href: here({ start: at }) }, label);
  return (
    end - start < total && [
      h("span.muted", t("characters {from}–{to} of {total}", { from: number(start + 1), to: number(end), total: number(total) })),
      start > 0 && step(t("Earlier text"), Math.max(0, start - PART_CHARS)),
      end < total && step(t("Later text"), end),
    ]
  );
}

function render(found) {
  const part = (shown, total) => h("span.muted", shown < total && t("the first {n} of {total}", { n: number(shown), total: number(total) }));
  const word = ([label, count]) => ({ label, count, address: to("search", { q: label }) });
  const hit = ({ keyword, count, context }) => [h("b", `${keyword} × ${count}`), h("p.muted", marked(context, keyword))];
  return [
    heading(
      found.title || t("A page without a title"),
      outsideLink(found.url),
      h("a.button", { href: to("rules", { url: found.url }) }, t("Try a rule")),
      h("a.button", { href: to("why", { url: found.url }) }, t("Why this URL?")),
    ),
    h(
      "div.columns.two-one.top",
      panel(t("Text"), parts(found), h("div.body.prose", pieces(found.pieces))),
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

function load({ name }) {
  const { url, q, start } = route().values;
  return get("page", { name, url, query: q, start });
}

function shown(main) {
  const { q, start } = route().values;
  const hit = q && !start && main.querySelector(".prose mark");
  if (hit && hit.getBoundingClientRect().bottom > innerHeight) hit.scrollIntoView({ block: "center" });
}

export const page = { needsCrawl: true, subject: () => route().values.url, load, render, shown };
