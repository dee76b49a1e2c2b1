// Shows the view that the address names, and keeps it fresh.
//
// A view has `render(data, crawl)`, and may have `load(crawl)` for its data, `everyS(data, crawl)` to load it again so
// often, and `needsCrawl`. One that needs a crawl is also loaded again when the crawl's state changes.
// `shown(element)` is called once for each address, when its data is on the screen. `subject()` names what, apart from
// the crawl, the data is of: the old data is not shown while that of another subject loads.

import { get, session, signIn } from "./api.js";
import { declared } from "./declared.js";
import { h, morph } from "./dom.js";
import { language, phrase, t, withLabels } from "./i18n.js";
import { follow, live, unfollow } from "./live.js";
import { button, empty, notice, toast } from "./parts.js";
import { route, to } from "./route.js";
import { applyTheme, shell } from "./shell.js";
import { changes } from "./views/changes.js";
import { crawls, noCrawlsYet } from "./views/crawls.js";
import { hosts } from "./views/hosts.js";
import { log } from "./views/log.js";
import { overview } from "./views/overview.js";
import { page } from "./views/page.js";
import { proxies } from "./views/proxies.js";
import { rules } from "./views/rules.js";
import { search } from "./views/search.js";
import { sites } from "./views/sheet.js";
import { signInPage } from "./views/sign-in.js";
import { start } from "./views/start.js";
import { broken, contacts, declaredView, keywords, pages, urls, withoutOwnView, words } from "./views/tables.js";
import { trends } from "./views/trends.js";
import { why } from "./views/why.js";
import { workers } from "./views/workers.js";

const RETRY_S = 5;
/** A view that is slow to load waits this many times as long before it loads again. */
const REST_FACTOR = 4;

const VIEWS = new Map(
  Object.entries({
    ...{ overview, log, crawls, start, hosts, proxies, workers },
    ...{ pages, search, contacts, keywords, words, broken, urls, changes, page, why, sites, trends, rules },
  }),
);

/** `place` is the view and crawl that `data` or `error` belong to, and `asked` all that the last load depended on. */
let loaded = {};

const view = () => VIEWS.get(route().view) ?? overview;

/** Whether the overview for the crawl that the address names has come. */
const isCurrent = () => live.now && live.name === route().values.crawl;
const chosenCrawl = () => (isCurrent() ? live.now.chosen : null);

const placeOf = (crawl) => `${route().view} ${view().needsCrawl && crawl?.name} ${view().subject?.()}`;
const askedOf = (crawl) => `${location.hash} ${view().needsCrawl && [crawl?.name, crawl?.state, crawl?.finished_at, crawl?.pages > 0]}`;

async function load(again) {
  const [{ load, everyS, needsCrawl }, crawl] = [view(), chosenCrawl()];
  if (!load || !declared.options || (needsCrawl && !crawl)) return void (loaded = {});
  const [place, asked, startedAt] = [placeOf(crawl), askedOf(crawl), Date.now()];
  const freshForS = loaded.error ? RETRY_S : (loaded.data && place === loaded.place && everyS?.(loaded.data, crawl)) || Infinity;
  const isDue = !loaded.waiting && startedAt - loaded.at > Math.max(freshForS * 1000, loaded.restMs);
  if (!again && !isDue && asked === loaded.asked) return;
  const mine = (loaded = { ...(place === loaded.place && loaded), place, asked, waiting: true });
  try {
    Object.assign(mine, { data: await load(crawl), error: null });
  } catch (error) {
    Object.assign(mine, { data: mine.answered === asked ? mine.data : null, error: error.message });
  }
  const isBrief = mine.error || mine.data.reading || mine.data.unindexed;
  Object.assign(mine, { waiting: false, answered: asked, at: Date.now(), restMs: isBrief ? 0 : (Date.now() - startedAt) * REST_FACTOR });
  draw();
  if (mine !== loaded) return;
  if (!mine.error && mine.data.reading) update(true);
  if (mine.shownAt !== location.hash) view().shown?.(document.querySelector("main"));
  mine.shownAt = location.hash;
}

/** Null while there is nothing to show yet. */
function content() {
  const [{ load, render, needsCrawl }, crawl] = [view(), chosenCrawl()];
  const { data, error } = loaded.place === placeOf(crawl) ? loaded : {};
  if (!isCurrent() || !declared.options) return null;
  if (live.now.problem && view() !== workers) return empty(t("The store cannot be read"), live.now.problem);
  if (needsCrawl && !crawl && route().values.crawl) {
    const all = h("a.button", { href: to("crawls", { crawl: null }) }, t("See the crawls"));
    return empty(t("Not found"), t("There is no crawl named “{name}”. It may have been deleted.", { name: route().values.crawl }), all);
  }
  if (needsCrawl && !crawl) return noCrawlsYet();
  const problem = error && withLabels(phrase(error));
  if (error && !data) return empty(t("This could not be loaded"), problem, button(t("Try again"), () => {}));
  if (load && !data) return null;
  return [error && !live.lost && notice("bad", t("What is shown may be old: {problem}", { problem })), render(data, crawl)];
}

function draw() {
  document.documentElement.lang = language();
  const shown = session.token && content();
  const isSettled = shown && (!view().load || !loaded.asked || loaded.answered === askedOf(chosenCrawl()));
  const loading = h("p.loading", { role: "status" }, t("Loading…"), h("small", t("In a large crawl, this can take some minutes.")));
  const app = session.token ? shell(shown || loading, isSettled) : signInPage();
  morph(document.getElementById("app"), h("div", { id: "app" }, app));
  document.title = [document.querySelector("h1")?.firstChild?.textContent, "rabbit-crawler"].filter(Boolean).join(" · ");
}

let declaring = null;

/** If the admin does not answer, the next update asks again. */
async function loadDeclarations() {
  try {
    const [found, tables] = await Promise.all([get("declarations"), get("tables")]);
    Object.assign(declared, found, { tables });
  } catch {
    return void (declaring = null);
  }
  for (const table of withoutOwnView()) VIEWS.set(table.name, declaredView(table));
  update();
}

function update(again = false) {
  if (session.token) declaring ??= loadDeclarations();
  // A hidden tab lets its stream go, since a browser has only six connections to a host.
  if (session.token && !document.hidden) follow(route().values.crawl, update);
  else unfollow();
  if (session.token) load(again);
  draw();
}

let lastPosition = null;

async function arrive() {
  const ticket = location.hash.match(/^#ticket=([\w-]+)/)?.[1];
  if (ticket) {
    history.replaceState(null, "", "#/");
    await signIn({ ticket }).catch(() => session.token || toast(t("This link has been used, or is too old."), true));
  }
  update();
  // A new filter or order leaves the reader where they are.
  const { view, values } = route();
  const position = [view, values.offset, values.start, values.url].join();
  if (position === lastPosition) return;
  lastPosition = position;
  const current = document.querySelector("nav [aria-current]");
  current?.parentElement.scrollTo({ left: current.offsetLeft - (innerWidth - current.offsetWidth) / 2 });
  scrollTo(0, 0);
}

applyTheme();
addEventListener("hashchange", arrive);
for (const type of ["session", "reload", "storage"]) addEventListener(type, () => update(true));
addEventListener("redraw", draw);
document.addEventListener("visibilitychange", () => update());
document.addEventListener("keydown", (event) => {
  const box = document.querySelector("[data-search]");
  if (event.key !== "/" || !box || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  box.focus();
});
arrive();
