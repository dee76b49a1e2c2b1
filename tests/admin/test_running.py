"""Starting and steering crawls on the page."""

import re
import time

import pytest

from crawler.settings import Settings
from crawler.store import open_store
from tests.admin.rig import LOOPBACK, Admin
from tests.admin.screen import expect
from tests.admin.showroom import SHOP
from tests.support.news import story
from tests.support.parts import free_port, wait_for
from tests.support.site import Answer, linking


@pytest.fixture
def admin(cli):
    """Its settings let crawls reach the tests' sites, and name a rate."""
    cli.configure(f'[crawl]\nrate = 200\nallow_network = ["{LOOPBACK}"]')
    server = Admin(cli)
    yield server
    server.close()


@pytest.fixture
def screen(admin, new_screen):
    return new_screen(admin)


def start_job(screen, job, name, *, state="finished", **values):
    screen.visit("start")
    screen.follow(re.compile(f"^{job}"))
    assert screen.main.locator(":is(input, select, textarea):visible").count() <= 8
    screen.fill(name=name, **values)
    screen.press("Start crawl")
    expect(screen.main.locator("h1")).to_have_text(re.compile(f"^{name} {state}$"))


def test_each_job_starts_from_its_few_options(admin, screen, site):
    site["/"] = linking("/shop", "/news", "/contact", "/news#nowhere")
    site["/shop"], site["/news"] = SHOP, story("Walrus", date="2026-03-05")
    site["/contact"] = "Write to sales@tea-house.cn"

    start_job(screen, "Contacts from a list", "list", seeds=site.url)
    screen.open("Contact sheet")
    expect(screen.figure("with")).to_have_text("1")
    assert admin.get("options", name="list")["focus"] == "contacts"

    start_job(screen, "Records from a site", "shop", seeds=site.url, item="css:.card", field="price:number=css:b")
    screen.open("Items")
    assert screen.column(2) == ["1,200.5", "80"]
    screen.visit(f"rules?crawl=shop&url={site.url}/shop")
    expect(screen.field("field")).to_have_value("price:number=css:b")
    screen.fill(field="tea=css:h2")
    expect(screen.panel("Rows").locator("th")).to_have_text(["tea"])
    screen.press("Use in this crawl")
    screen.expect_toast("now has these rules")
    screen.open("Items")
    expect(screen.main.locator("th")).to_have_text(["url", "tea"])

    start_job(screen, "Articles and keywords", "news", seeds=site.url, keyword="walrus")
    screen.open("Articles")
    assert screen.column(2) == ["Walrus"]

    start_job(screen, "A link check", "links", seeds=site.url)
    screen.open("Broken links")
    expect(screen.row("#nowhere")).to_contain_text("no such fragment")


def test_a_watch_repeats_until_it_is_stopped(admin, screen, site):
    start_job(screen, "A watch", "watch", seeds=site.grow(2).url, every="3s", state=r"\w+")
    expect(screen.figure("pages")).to_have_text("2")
    site["/p1"] = site.pages["/p1"] + "<p>A new paragraph"
    wait_for(lambda: admin.get("rows", name="watch", table="history")["rows"], 90)
    screen.choose("More", "Stop repeating")
    screen.expect_toast("repeats no more")
    assert admin.get("status", name="watch")["next_round_at"] is None


def test_adding_a_keyword_keeps_the_other_options(admin, screen, site):
    admin.start(
        "slow", site.grow(1), rate=0.25, keyword=["heron", "egret"], depth=4, ignore_robots=True, webhook_secret="hush"
    )
    screen.visit("overview?crawl=slow")
    screen.choose("More", "Add seeds or change options")
    expect(screen.field("rate")).to_have_value("0.25")
    expect(screen.field("keyword")).to_have_value("heron\negret")
    assert "hush" not in screen.page.content()
    before = admin.get("options", name="slow")
    screen.fill(keyword="heron\negret\ntea")
    screen.press("Apply")
    expect(screen.panel("Log").locator("tbody tr").filter(has_text="options changed")).to_contain_text(
        re.compile("tea.*admin")
    )
    assert admin.get("options", name="slow") == before | {"keyword": ["heron", "egret", "tea"]}

    screen.choose("More", "Add seeds or change options")
    screen.fill(keyword="tea", depth="")
    screen.press("Apply")
    screen.figure("pages").wait_for()
    del before["depth"]
    assert admin.get("options", name="slow") == before | {"keyword": ["tea"]}

    screen.visit("start?job=pages")
    expect(screen.field("rate")).to_have_value("200")
    screen.fill(seeds=site.url, name="plain", rate="")
    screen.press("Start crawl")
    expect(screen.main.locator("h1")).to_have_text(re.compile("^plain "))
    assert admin.get("options", name="plain") == {"allow_network": [LOOPBACK]}


def test_time_and_rate_leave_out_the_time_spent_finished(admin, screen, site, cli):
    site.grow(20)["/p19"] = Answer(status=404)
    began_at = time.monotonic()
    admin.start("default", site)
    worked_s = admin.wait_until_finished("default")["worked_s"]
    with open_store(Settings(data=str(cli.data))) as db, db.transaction():  # As if it had ended a day ago.
        db.run("UPDATE crawls SET round_at = round_at - 86400, finished_at = finished_at - 86400")
    site["/p19"], site["/more"] = "<p>It is here now", "<p>One more page"

    def finished_with(pages):
        expect(screen.figure("pages")).to_have_text(str(pages))
        return admin.wait_until_finished("default")["worked_s"]

    admin.post("crawls/start", name="default", seeds=f"{site.url}/more", options={"keyword": ["heron"]})
    after_seed_s = finished_with(20)
    expect(screen.main.locator("h1")).to_have_text("default finished")
    screen.choose("More", "Retry failed URLs")
    after_retry_s = finished_with(21)
    assert worked_s < after_seed_s < after_retry_s < time.monotonic() - began_at
    screen.page.reload()
    screen.settle()
    expect(screen.figure("time")).to_have_text(re.compile(r"^(\d min )?[\d.]+ s$"))
    assert float(screen.figure("rate").inner_text()) == pytest.approx(21 / after_retry_s, rel=0.03, abs=0.06)


def test_tables_refresh_and_a_rate_being_typed_stays(admin, screen, site, new_site):
    other = new_site().grow(3000)
    admin.post("crawls/start", name="default", seeds=f"{site.grow(3000).url}\n{other.url}", options={"rate": 5})
    screen.open("Pages")
    pager = screen.main.locator(".pager")
    expect(pager).not_to_have_text(pager.text_content())

    admin.post("rates/set", hosts=other.host, rate=0.1)
    screen.visit("hosts?sort=pages&descending=true")
    expect(screen.main.locator("td.name")).to_have_text([site.host, other.host])
    box, pages = (
        screen.main.get_by_label(f"Rate for {site.host}", exact=True),
        screen.main.locator("td:nth-child(3)").first,
    )
    box.press_sequentially("0.")
    expect(pages).not_to_have_text(pages.text_content())
    screen.page.keyboard.type("5")
    expect(box).to_be_focused()
    # It also stays once the focus has left, when the rows change places.
    screen.main.locator("h1").click()
    admin.post("rates/set", hosts=other.host, rate=50)
    expect(screen.main.locator("td.name")).to_have_text([other.host, site.host])
    expect(box).to_have_value("0.5")


def test_a_pool_that_a_route_uses_is_not_removed(admin, screen):
    screen.open("Proxies")
    pools, routes = screen.panel("Pools"), screen.panel("Routes")
    pools.locator("[name=url]").fill(f"http://127.0.0.1:{free_port()}")
    pools.locator("[name=pool]").fill("abroad")
    screen.press("Add proxy")
    expect(pools.locator(".badge")).to_have_text("not yet known")
    screen.fill(hosts="*.site.example")
    routes.locator("select").select_option("abroad")
    screen.press("Add route")
    expect(routes.locator("tbody")).to_contain_text("abroad")
    screen.press("Remove", pools)
    screen.press("Remove pool")
    screen.expect_toast("is used by the route for *.site.example")
    screen.press("Remove", routes)
    expect(routes.locator("tbody")).to_have_count(0)
    screen.press("Remove pool")
    expect(pools).to_contain_text("No proxies")


def test_a_recrawl_that_cannot_reach_the_site_says_so(admin, screen, site):
    admin.start("default", site.grow(3), retries=0)
    admin.wait_until_finished("default")
    pages, site.pages, site.fallback = site.pages, {"/robots.txt": Answer(status=404)}, Answer(status=503)
    screen.open("Changes")
    screen.press("Recrawl")
    expect(screen.main).to_contain_text(f"The recrawl cannot reach {site.url}")
    expect(screen.main).to_contain_text("Not all pages have been compared")
    screen.open("Overview")
    expect(screen.panel("Waiting")).to_contain_text(re.compile("is away.*503.*goes on when the site is back"))

    pages["/p2"], site.pages = Answer(status=500), pages
    screen.open("Changes")
    expect(screen.main.get_by_role("link", name="http 500: 1")).to_be_visible()
    expect(screen.main).to_contain_text("could not see: 1.")
    expect(screen.main).not_to_contain_text("No changes")


def test_a_block_and_a_trap_are_on_the_overview_with_what_to_do(admin, screen, site, new_site):
    def endless_list(visit):
        return "<p>No more results in this list." + linking(f"/?page={int(visit.path.partition('=')[2] or 0) + 1}")

    blocking, site.fallback = new_site(), endless_list
    pages, blocking.pages = blocking.grow(40).pages, {}
    blocking.fallback = lambda visit: (
        pages.get(visit.path, Answer(status=404)) if len(blocking.visits) < 10 else Answer(status=403)
    )
    admin.post("crawls/start", name="default", seeds=f"{site.url}\n{blocking.url}", options={"rate": "unlimited"})
    waiting, traps = screen.panel("Waiting"), screen.panel("Traps that were cut")
    expect(waiting).to_contain_text(re.compile(f"Blocked by {blocking.host}.*http 403.*Lower its rate"))
    expect(screen.panel("Log")).to_contain_text(re.compile(f"blocked.*{blocking.host}.*Lower the rate"))
    expect(traps).to_contain_text("URLs skipped: 1")
    screen.press("Skip this site")
    expect(screen.main.locator("h1")).to_have_text("default finished")

    (trap,) = admin.get("status")["traps"]
    site[trap["example"].removeprefix(site.url)] = "<p>The last page, after all"
    before = int(screen.figure("pages").inner_text())
    screen.press("Not a trap")
    expect(screen.figure("pages")).to_have_text(str(before + 1))
    expect(traps).to_have_count(0)
    screen.visit("log")
    assert screen.column(1)[-1] == "started"
