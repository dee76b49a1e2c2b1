// What surrounds every view: the choice of crawl, the navigation, and the reader's preferences.

import { session } from "./api.js";
import { h } from "./dom.js";
import { language, t } from "./i18n.js";
import { live } from "./live.js";
import { button, notice, select } from "./parts.js";
import { go, route, to } from "./route.js";
import { withoutOwnView, wordsOf } from "./views/tables.js";

const PARENTS = { start: "crawls", page: "pages", log: "overview" };

function sections() {
  const tables = new Map(withoutOwnView().map((table) => [table.name, wordsOf(table)[0]]));
  const take = (...names) => Object.fromEntries(names.filter((name) => tables.has(name)).map((name) => [name, tables.get(name)]));
  const watched = ["links", "link_warnings", "history"];
  return [
    [null, { overview: t("Overview"), crawls: t("Crawls") }],
    [
      t("Results"),
      {
        ...{ search: t("Search"), pages: t("Pages"), sites: t("Contact sheet"), contacts: t("Contacts") },
        ...take(...[...tables.keys()].filter((name) => !watched.includes(name))),
        ...{ trends: t("Trends"), keywords: t("Keywords"), words: t("Top words") },
      },
    ],
    [
      t("Links and changes"),
      { urls: t("URLs"), broken: t("Broken links"), ...take("link_warnings", "links"), changes: t("Changes"), ...take("history") },
    ],
    [
      t("Operations"),
      { why: t("Why this URL?"), rules: t("Try a rule"), hosts: t("Hosts"), proxies: t("Proxies"), workers: t("Workers and queues") },
    ],
  ];
}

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
  const view = PARENTS[route().view] ?? route().view;
  const chosen = route().values.crawl ?? live.now?.chosen?.name;
  const choices = names.map((name) => [name, name]);
  if (!names.includes(chosen)) choices.unshift([chosen, t("Choose a crawl")]);
  const chooser = select("crawl", choices, chosen, {
    "aria-label": t("Crawl"),
    onchange: (event) => go(to(view, { crawl: event.target.value })),
  });
  return h("div.chooser", names.length > 0 && chooser);
}

function navigation() {
  const current = PARENTS[route().view] ?? route().view;
  const item = ([view, label]) => h("a", { href: to(view), "data-key": view, "aria-current": view === current && "page" }, label);
  return h("nav", { "aria-label": t("Views") }, sections().map(([title, views]) => [title && h("h2", title), Object.entries(views).map(item)]));
}

/** `isSettled` once the content answers to the present address. */
export function shell(content, isSettled) {
  const lost = t("The admin does not answer, so these figures may be old. Trying again…");
  return h(
    "div.shell",
    h("button.skip", { onclick: () => document.querySelector("main").focus() }, t("Skip to the content")),
    h("aside", brand(), crawlChooser(), navigation(), preferences()),
    h(
      "main",
      { tabindex: -1, "aria-busy": !isSettled && "true", "data-shown": isSettled && location.hash },
      h("div.connection", live.lost && notice("bad", lost)),
      h("div.view", { "data-key": route().view }, content),
    ),
  );
}
