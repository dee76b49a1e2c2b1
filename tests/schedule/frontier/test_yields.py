"""Endless sites end with all their real pages, and honest ones lose none."""

import calendar
import itertools
import random
from datetime import date, timedelta
from urllib.parse import parse_qsl, urlsplit

import pytest

from crawler.commands import Recrawl, Seeds
from crawler.operations.monitoring.status import status
from crawler.operations.monitoring.why import why
from crawler.reasons import Reason
from crawler.schedule.frontier import yields
from crawler.settings import Settings
from crawler.web.scope import url_matcher
from tests.support.rig import Rig

SITE = "http://site.example"


@pytest.fixture
def small_rig(tmp_path):
    """On SQLite alone, where the store plays no part."""
    made = Rig(Settings(data=str(tmp_path)))
    yield made
    made.db.close()


class Endless:
    """A web for the rig that a function makes up, from a URL's host, path and parameters."""

    def __init__(self, page):
        self._page = page

    def get(self, url, default):
        parts = urlsplit(url)
        return self._page(parts.hostname, parts.path, dict(parse_qsl(parts.query))) or default


def links(*targets):
    return "<p>" + " ".join(f'<a href="{target}">more</a>' for target in targets)


def crawl(rig, page, **options):
    rig.web = Endless(page)
    return rig.crawl(SITE, **{"max_pages": 2500} | options)


def real_pages(rig):
    return {row["text"].partition("\n")[0] for row in rig.rows("pages") if row["text"].startswith("Walrus")}


def list_past_its_end(_, path, query):
    if path != "/":
        return f"<p>Walrus {path}"
    n = int(query.get("page", 1))
    seen = f"<p>Page {n}<p>Showing {n * 20 - 19}-{n * 20} of 240<p>Made at 12:{n % 60:02}:{n % 7:02} in 0.{n:04} s"
    return seen + links(f"/?page={n + 1}", *[f"/item/{n}"] * (n <= 12))


def list_with_side_links(host, path, query):
    n = query.get("page", 1)
    more = links(f"/login?next=%2F%3Fpage%3D{n}", f"http://share.example/?u={SITE}/?page={n}")
    return "<p>Sign in" if path == "/login" else list_past_its_end(host, path, query) + more * (path == "/")


def month_by_month(_, path, query):
    if path.startswith("/event"):
        return f"<p>Walrus {path}"
    n = int(query.get("m", 24_300))
    grid = calendar.HTMLCalendar().formatmonth(n // 12, n % 12 + 1)
    return grid + links(f"/?m={n + 1}", f"/?m={n - 1}", *[f"/event/{n}"] * (n in range(24_280, 24_340, 5)))


def day_by_day(_, path, query):
    if path == "/":
        return links("/day/2026-03-01")
    day = date.fromisoformat(path[-10:])
    event = f"<p>Walrus {'feeding ' * (day.toordinal() % 13)}" if day.year == 2026 and day.day == 1 else ""
    event = event if day.month in (2, 3, 4) else ""
    around = (f"/day/{day + timedelta(step)}" for step in (-1, 1))
    return f"{event}<h2>{day:%A, %d %B %Y}</h2><p>{day.year}年{day.month}月{day.day}日" + links(*around)


def months_and_their_days(_, path, query):
    if not path.startswith("/on/"):
        return f"<p>Walrus {path}" + links("/on/2026/3")
    year, month, *day = map(int, path.split("/")[2:])
    if day:
        return f"<h1>{date(year, month, *day):%A %d %B %Y}</h1><p>No events" + links(f"/on/{year}/{month}")
    around = (f"/on/{n // 12}/{n % 12 + 1}" for n in (year * 12 + month - 2, year * 12 + month))
    days = (f"{path}/{day}" for day in range(1, 29))
    return f"<h1>{date(year, month, 1):%B %Y}</h1>" + links(*around, *days, *[f"/talk/{month}"] * (year == 2026))


def filters_in_the_path(_, path, query):
    if path.startswith("/item"):
        return f"<p>Walrus {path}"
    chosen = [part for part in path.split("/")[2:] if part]
    others = (f"{name}-{n}" for name in ("tint", "size", "make", "fit", "yarn") if name not in path for n in range(5))
    filters = ("/shop/" + "/".join(sorted([*chosen, other])) for other in others)
    return f"<p>Showing {' '.join(chosen)}" + links(*filters, *(f"/item/{n}" for n in range(12)))


def filters_in_any_mix(_, path, query):
    if path != "/":
        return f"<p>Walrus {path}"
    labels = {
        name: [f"{name}{letter}" for letter in "abcdef"] for name in ("tint", "size", "make", "fit", "yarn", "cut")
    }
    chosen = sorted(labels[name][int(value)] for name, value in query.items())
    mixes = (sorted({**query, name: n}.items()) for name in labels.keys() - query for n in range(6))
    filters = sorted("/?" + "&".join(f"{name}={value}" for name, value in mix) for mix in mixes)
    return f"<p>Showing {', '.join(chosen)}" + links(*filters, *(f"/item/{n}" for n in range(12)))


def catch_all(_, path, query):
    names = ["about/", "news/", "shop/", "team/", "jobs/", "press/"]
    return (f"<p>Walrus {path}" if path[1:] in ["", *names] else "<p>Hmm, nothing here") + links(*names)


def with_sessions(link):
    ids = (f"{random.Random(n).getrandbits(96):024x}" for n in itertools.count())

    def page(_, path, query):
        name, session = path.rpartition("/")[2], next(ids)
        level = len(name)
        targets = ["a", "b", "c", "d", *([name + "x", name + "y"] if 0 < level < 4 else [])]
        return f"<p>Walrus {name}<p>Visit {session}" + links(*(link.format(each, session) for each in targets))

    return page


def wildcard_hosts(host, path, query):
    if path != "/":
        return f"<p>About {host}"
    label = host.partition(".")[0]
    n = int(label[1:]) if label[1:].isdigit() else 0
    real = f"<p>Walrus {'ha' * n}" if n < 12 else ""
    return f"{real}<p>Welcome to {host}" + links("/about", *(f"http://n{2 * n + k}.site.example/" for k in (1, 2)))


@pytest.mark.parametrize(
    ("page", "real", "most"),
    [
        pytest.param(list_past_its_end, 12, 150, id="list"),
        pytest.param(list_with_side_links, 12, 450, id="list with side links"),
        pytest.param(month_by_month, 12, 350, id="months"),
        pytest.param(day_by_day, 3, 300, id="days"),
        pytest.param(filters_in_any_mix, 12, 600, id="filters"),
        pytest.param(months_and_their_days, 13, 900, id="months and days"),
        pytest.param(filters_in_the_path, 12, 700, id="filters in the path"),
        pytest.param(catch_all, 7, 600, id="catch-all"),
        pytest.param(with_sessions("/{}?k7={}"), 61, 300, id="session in the query"),
        pytest.param(with_sessions("/v/{1}/{0}"), 61, 300, id="session in the path"),
        pytest.param(wildcard_hosts, 12, 900, id="subdomains"),
    ],
)
def test_a_trap_ends_with_every_real_page(small_rig, page, real, most):
    crawl(small_rig, page, scope="domain")
    assert len(real_pages(small_rig)) == real
    assert len(small_rig.fetched) <= most
    traps = status(small_rig.db, "default").traps
    assert traps and all(url_matcher([trap.pattern])(trap.example) for trap in traps)


def test_a_cut_is_explained_and_can_be_lifted(rig, monkeypatch):
    monkeypatch.setattr(yields, "PATIENCE_PAGES", 10)
    crawl(rig, list_past_its_end, max_pages=50)
    (trap,) = status(rig.db, "default").traps
    assert (trap.pattern, trap.reason, trap.skipped) == ("site.example/?*", Reason.NOTHING_NEW, 1)
    summary = why(rig.db, "default", trap.example).summary
    assert trap.pattern in summary and "--not-a-trap" in summary
    rig.work(messages=[Seeds("default", [], {"not_a_trap": [trap.pattern]})])
    now = status(rig.db, "default")
    assert (now.pages, now.traps) == (50, [])


def test_a_recrawl_goes_no_deeper_into_a_trap_until_the_list_grows(small_rig):
    crawl(small_rig, list_past_its_end)
    pages = status(small_rig.db, "default").pages
    small_rig.work(messages=[Recrawl("default")])
    assert status(small_rig.db, "default").pages == pages

    def grown(host, path, query):
        n = int(query.get("page", 1))
        return list_past_its_end(host, path, query) + links(f"/item/{n}") * (path == "/" and n <= 150)

    small_rig.web = Endless(grown)
    small_rig.work(messages=[Recrawl("default")])
    assert len(real_pages(small_rig)) == 150


def test_a_restart_loses_no_page_and_the_trap_still_ends(small_rig):
    crawl(small_rig, month_by_month, steps=25).work()
    assert len(real_pages(small_rig)) == 12 and len(small_rig.fetched) < 600


def honest_site(chance):
    """Lists, in pages or in a tree, of items that are short and alike. Returns its pages by URL."""
    count, size = chance.randint(150, 300), chance.choice([1, 1, 3, 50])
    item = chance.choice(["/item/{}", "/?id={}", "/shop/{}.html", "/item?sku={}&lang=en", "/2026/03/{}", "/p{}"])
    page = chance.choice(["/?page={}", "/list/{}", "/shop/page/{}", "/list?from={}&sort=new"])
    first = chance.choice([1, 20_000, 202_001, 7_000_000])
    words = ["red", "blue", "wool", "silk", "hat", "scarf", "small", "large"]
    phrases = chance.sample(list(itertools.permutations(words, 3)), count)
    says = chance.choice(["Item {0}", "{1}", "jo{0}@example.org", "Part {0} costs {2}", "第{0}号", "Sold out"])
    is_chain = says not in ("Item {0}", "第{0}号", "Sold out") and chance.random() < 0.5
    urls = [item.format(first + n) for n in range(count)]
    web = {}
    for n, url in enumerate(urls):
        onward = urls[n + 1 : n + 2] if is_chain else [page.format(n // size)]
        web[url] = "<p>" + says.format(first + n, " ".join(phrases[n]), f"{n * 7 % 500}.50") + links(*onward)
    for n, start in enumerate(range(0, 0 if is_chain else count, size)):
        onward = [page.format(n + 1)] * (start + size < count and says != "Sold out")
        web[page.format(n)] = f"<p>Page {n}" + links(*urls[start : start + size], *onward)
    # Nothing tells a chain of lists of identical pages from a trap, so those are all linked from the home page.
    home = urls[:1] if is_chain else [page.format(n) for n in range(-(-count // size) if says == "Sold out" else 1)]
    return {SITE + url: html for url, html in (web | {"/": links(*home)}).items()}


@pytest.mark.parametrize("seed", range(24))
def test_an_honest_site_loses_no_page(small_rig, seed, monkeypatch):
    monkeypatch.setattr(yields, "PATIENCE_PAGES", 20)
    small_rig.web = honest_site(random.Random(seed))
    small_rig.crawl(SITE)
    assert {row["url"] for row in small_rig.rows("pages")} == small_rig.web.keys()


def test_real_pages_beside_a_trap_of_their_own_shape_are_all_found(small_rig):
    def page(_, path, query):
        if "month" in query:
            return month_by_month(_, path, {"m": query["month"]}).replace("?m=", "?month=")
        if path != "/":
            return f"<p>Event {path}"
        n = int(query.get("story", 0))
        return f"<p>Walrus {'ha' * n}" + links("/?month=30000", *[f"/?story={n + 1}"] * (n < 199))

    assert len(real_pages(crawl(small_rig, page))) == 200


def test_forgetting_for_lack_of_room_loses_no_page(small_rig, monkeypatch):
    monkeypatch.setattr(yields, "_MAX_MARKS", 50)
    assert len(real_pages(crawl(small_rig, list_past_its_end, max_pages=200))) == 12


def test_many_honest_subdomains_with_one_home_page_lose_nothing(small_rig, monkeypatch):
    def page(host, path, query):
        if host == "site.example":
            return links(*(f"http://shop{n}.site.example/" for n in range(120)))
        return "<p>Welcome" + links("/about") if path == "/" else f"<p>Walrus {'ha' * int(host[4:].partition('.')[0])}"

    monkeypatch.setattr(yields, "PATIENCE_PAGES", 20)
    assert len(real_pages(crawl(small_rig, page, scope="domain"))) == 120
