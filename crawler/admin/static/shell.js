// What surrounds every view: the choice of crawl, the navigation, and the reader's preferences.

import { session } from "./api.js";
import { h } from "./dom.js";
import { language, t } from "./i18n.js";
import { live } from "./live.js";
import { button, notice, select } from "./parts.js";
import { go, route, to } from "./route.js";
import { withoutOwnView, wordsOf } from "./views/tables.js";

const PARENTS = { start: "crawls", page: "pages" };

const sections = () => [
  [null, { overview: t("Overview"), crawls: t("Crawls") }],
  [
    t("Results"),
    {
      search: t("Search"),
      pages: t("Pages"),
      contacts: t("Contacts"),
      keywords: t("Keywords"),
      words: t("Top words"),
      broken: t("Broken links"),
      changes: t("Changes"),
      urls: t("URLs"),
      ...Object.fromEntries(withoutOwnView().map((table) => [table.name, wordsOf(table)[0]])),
      why: t("Why this URL?"),
    },
  ],
  [t("Operations"), { hosts: t("Hosts"), proxies: t("Proxies"), workers: t("Workers and queues") }],
];

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = () => (systemIsDark.matches ? "dark" : "light");
const theme = () => localStorage.getItem("theme") ?? systemTheme();

export function applyTheme() {
  document.documentElement.dataset.theme = theme();
}

systemIsDark.onchange = applyTheme;

function switchTheme() {
  const other = theme() === "dark" ? "light" : "dark";
  if (other === systemTheme()) localStorage.removeItem("theme");
  else localStorage.setItem("theme", other);
  applyTheme();
}

export const brand = () => h("div.brand", h("img", { src: "static/icon.svg", alt: "" }), h("span", "rabbit-crawler"));

export function preferences() {
  const [other, label] = language() === "en" ? ["zh-CN", "中文"] : ["en", "English"];
  return h(
    "div.preferences",
    button(label, () => localStorage.setItem("language", other), ".quiet"),
    button(theme() === "dark" ? t("Light") : t("Dark"), switchTheme, ".quiet"),
    session.token && button(t("Sign out"), () => void (session.token = null), ".quiet"),
  );
}

function crawlChooser() {
  const names = live.now?.crawls.map((crawl) => crawl.name) ?? [];
  const view = route().view === "page" ? "pages" : route().view;
  const chosen = live.now?.chosen?.name;
  const chooser = select("crawl", names.map((name) => [name, name]), chosen, {
    "aria-label": t("Crawl"),
    onchange: (event) => go(to(view, { crawl: event.target.value })),
  });
  // Options that are made anew take up `selected`, even after the reader has chosen by hand.
  for (const option of chooser.options) option.dataset.key = `${chosen} ${option.value}`;
  return h("div.chooser", names.length > 0 && chooser);
}

function navigation() {
  const current = PARENTS[route().view] ?? route().view;
  const item = ([view, label]) => h("a", { href: to(view), "aria-current": view === current && "page" }, label);
  return h("nav", sections().map(([title, views]) => [title && h("h2", title), Object.entries(views).map(item)]));
}

export function shell(content) {
  const lost = t("The admin does not answer, so these figures may be old. Trying again…");
  return h(
    "div.shell",
    h("button.skip", { onclick: () => document.querySelector("main").focus() }, t("Skip to the content")),
    h("aside", brand(), crawlChooser(), navigation(), preferences()),
    h(
      "main",
      { tabindex: -1 },
      h("div.connection", live.lost && notice("bad", lost)),
      h("div.view", { "data-key": route().view }, content),
    ),
  );
}
