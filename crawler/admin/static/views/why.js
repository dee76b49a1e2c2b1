import { get } from "../api.js";
import { h } from "../dom.js";
import { phrase, t, withLabels } from "../i18n.js";
import { badge, empty, heading, outsideLink, panel, urlLink } from "../parts.js";
import { route, to } from "../route.js";
import { searchBox } from "../table.js";

/** A mistyped URL leaves the box in place. */
async function load({ name }) {
  const { url } = route().values;
  return url ? get("why", { name, url }).catch((error) => ({ problem: error.message })) : {};
}

function explanation(found) {
  const isPage = found.state === "fetched" && found.summary.includes("stored as a page");
  return h(
    "div.body.stack",
    h("p.subject", badge(found.state), " ", outsideLink(found.url)),
    h("p.verdict", withLabels(phrase(found.summary))),
    found.path.length > 0 && [h("h2", t("The path from a seed")), h("ol.path", found.path.map((url) => h("li", urlLink("why", url))))],
    h(
      "div.actions",
      isPage && h("a.button", { href: to("page", { url: found.url }) }, t("Read the page")),
      found.redirects_to && h("a.button", { href: to("why", { url: found.redirects_to }) }, t("Follow the redirect")),
    ),
  );
}

function render(found) {
  const advice = t("Paste any address above, even one that the crawl did not fetch.");
  const answer = found.url ? explanation(found) : empty(phrase(found.problem) ?? t("Ask about a URL"), advice);
  return [
    heading(t("Why this URL?"), t("What became of a URL, and how the crawl reached it.")),
    panel(null, searchBox(t("URL"), "url"), answer),
  ];
}

export const why = { needsCrawl: true, load, render };
