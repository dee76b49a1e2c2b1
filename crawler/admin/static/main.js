// Shows the view that the address names, and keeps it fresh.
//
// A view has `render(data, crawl)`, and may have `load(crawl)` for its data, `everyS(data)` to load it again so often,
// and `needsCrawl`. One that needs a crawl is also loaded again when the crawl's state changes.

import { get, session, signIn } from "./api.js";
import { declared } from "./declared.js";
import { h, morph } from "./dom.js";
import { language, phrase, t } from "./i18n.js";
import { follow, live, unfollow } from "./live.js";
import { button, empty, newCrawlButton, toast } from "./parts.js";
import { route } from "./route.js";
import { applyTheme, shell } from "./shell.js";
import { changes } from "./views/changes.js";
import { crawls } from "./views/crawls.js";
import { hosts } from "./views/hosts.js";
import { overview } from "./views/overview.js";
import { page } from "./views/page.js";
import { proxies } from "./views/proxies.js";
import { search } from "./views/search.js";
import { signInPage } from "./views/sign-in.js";
import { start } from "./views/start.js";
import { broken, contacts, declaredView, keywords, loadDeclared, pages, urls, withoutOwnView, words } from "./views/tables.js";
import { why } from "./views/why.js";
import { workers } from "./views/workers.js";

const RETRY_S = 5;

const VIEWS = new Map(
  Object.entries({
    ...{ overview, crawls, start, hosts, proxies, workers },
    ...{ pages, search, contacts, keywords, words, broken, urls, changes, page, why },
  }),
);

/** `place` is the view and crawl that `data` or `error` belong to, and `asked` all that the last load depended on. */
let loaded = {};

const view = () => VIEWS.get(route().view) ?? overview;

/** Null until the overview of the crawl that the address names has come. */
function chosenCrawl() {
  const [wanted, now] = [route().values.crawl, live.now];
  const isStale = wanted && now?.chosen?.name !== wanted && now?.crawls.some((crawl) => crawl.name === wanted);
  return isStale ? null : now?.chosen;
}

const placeOf = (crawl) => `${route().view} ${view().needsCrawl && crawl?.name}`;

async function load(again) {
  const [{ load, everyS, needsCrawl }, crawl] = [view(), chosenCrawl()];
  if (!load || (needsCrawl && !crawl)) return void (loaded = {});
  const place = placeOf(crawl);
  const asked = `${location.hash} ${needsCrawl && [crawl.name, crawl.state, crawl.finished_at, crawl.pages > 0]}`;
  const freshForS = loaded.error ? RETRY_S : (loaded.data && place === loaded.place && everyS?.(loaded.data)) || Infinity;
  const isDue = !loaded.waiting && Date.now() - loaded.at > freshForS * 1000;
  if (!again && !isDue && asked === loaded.asked) return;
  const mine = (loaded = { ...(place === loaded.place && loaded), place, asked, waiting: true });
  try {
    Object.assign(mine, { data: await load(crawl), error: null });
  } catch (error) {
    mine.error = error.message;
  }
  Object.assign(mine, { waiting: false, at: Date.now() });
  draw();
}

function content() {
  const [{ load, render, needsCrawl }, crawl] = [view(), chosenCrawl()];
  const loading = h("p.loading", { role: "status" }, t("Loading…"));
  const { data, error } = loaded.place === placeOf(crawl) ? loaded : {};
  if (!live.now || !declared.options) return loading;
  if (live.now.problem && view() !== workers) return empty(t("The store cannot be read"), live.now.problem);
  if (needsCrawl && !live.now.crawls.length) {
    const advice = t("Give it the address of a site, and watch its pages, contacts and words come in.");
    return empty(t("No crawls yet"), advice, newCrawlButton());
  }
  if (error) return empty(t("This could not be loaded"), phrase(error), button(t("Try again"), () => {}));
  return (needsCrawl && !crawl) || (load && !data) ? loading : render(data, crawl);
}

function draw() {
  document.documentElement.lang = language();
  const wasSearching = document.activeElement.matches("[data-search]");
  morph(document.getElementById("app"), h("div", { id: "app" }, session.token ? shell(content()) : signInPage()));
  if (wasSearching) document.querySelector("[data-search]")?.focus();
  document.title = [document.querySelector("h1")?.firstChild?.textContent, "rabbit-crawler"].filter(Boolean).join(" · ");
}

async function addDeclaredViews() {
  await loadDeclared();
  const added = withoutOwnView().filter(({ name }) => !VIEWS.has(name));
  for (const table of added) VIEWS.set(table.name, declaredView(table));
  if (!added.length) return;
  // The address may name one of them, for which the overview has stood in.
  if (added.some(({ name }) => name === route().view)) loaded = {};
  update();
}

let declaring = null;

/** If the admin does not answer, the next update asks again. */
async function loadOptionsAndReasons() {
  Object.assign(declared, await get("declarations").catch(() => void (declaring = null)));
  draw();
}

function update(again = false) {
  if (session.token) declaring ??= loadOptionsAndReasons();
  // A hidden tab lets its stream go, since a browser has only six connections to a host.
  if (session.token && !document.hidden) follow(route().values.crawl, update);
  else unfollow();
  if (session.token) load(again);
  if (session.token && !withoutOwnView().length) addDeclaredViews();
  draw();
}

async function arrive() {
  const ticket = location.hash.match(/^#ticket=([\w-]+)/)?.[1];
  if (ticket) {
    history.replaceState(null, "", "#/");
    await signIn({ ticket }).catch(() => session.token || toast(t("This link has been used, or is too old."), true));
  }
  update();
  document.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
  scrollTo(0, 0);
}

applyTheme();
addEventListener("hashchange", arrive);
for (const type of ["session", "reload", "storage"]) addEventListener(type, () => update(true));
document.addEventListener("visibilitychange", () => update());
document.addEventListener("keydown", (event) => {
  const box = document.querySelector("[data-search]");
  if (event.key !== "/" || !box || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  box.focus();
});
arrive();
