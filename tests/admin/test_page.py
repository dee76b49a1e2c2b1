"""The page, in Chromium."""

import csv
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import crawler.admin
from tests.admin.rig import HOSTILE_TITLE, LOOPBACK
from tests.support.parts import need_program, wait_for

expect.set_options(timeout=60_000)

STATIC = Path(crawler.admin.__file__).parent / "static"
QUIET = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=need_program("chromium"), args=QUIET)


@pytest.fixture
def new_page(browser):
    """A test fails if its page has a script error or breaks its content security policy."""
    contexts, faults = [], []

    def make(admin=None, **options):
        contexts.append(browser.new_context(**{"locale": "en-US"} | options))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        if admin:
            page.goto(admin.url)
            page.locator("[name=token]").fill(admin.token)
            page.keyboard.press("Enter")
            page.locator("aside").wait_for()
        return page

    yield make
    for context in contexts:
        context.close()
    assert not faults


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def open_view(page, name):
    page.locator("aside").get_by_role("link", name=name, exact=True).click()


def test_a_whole_job_with_no_terminal(admin, site, new_page):
    page = new_page()
    page.goto(f"{admin.url}/#ticket={admin.ticket}")
    page.get_by_role("link", name="New crawl").click()
    assert admin.ticket not in page.url
    page.locator("[name=seeds]").fill(site.grow(150).url)
    page.get_by_label("Name", exact=True).fill("池塘")
    page.locator("[name=depth]").fill("deep")
    page.get_by_text("More options").click()
    page.get_by_label("Private networks to allow").fill(LOOPBACK)
    press(page, "Start crawl")
    expect(page.locator(".toast")).to_contain_text("must be a number")
    page.locator("[name=depth]").fill("")
    press(page, "Start crawl")

    count = page.locator("[data-figure=pages]")
    expect(count).not_to_have_text("0")
    before = int(count.inner_text())
    wait_for(lambda: int(count.inner_text()) > before)

    open_view(page, "Hosts")
    page.get_by_label(f"Rate for {site.host}").fill("500")
    page.keyboard.press("Enter")
    expect(page.locator(".toast").last).to_contain_text("is now 500")
    assert admin.get("rates")["hosts"] == {site.host: 500}
    open_view(page, "Overview")
    expect(page.locator("h1")).to_have_text("池塘 finished")
    expect(count).to_have_text("150")

    open_view(page, "Pages")
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".pager")).to_contain_text("51–100 of 150")
    page.get_by_role("link", name="Title").click()
    expect(page.locator("tbody a").nth(2)).to_have_text("Page 10")

    site["/p149"] = "<title>Page 149</title>write to new@example.org"
    open_view(page, "Changes")
    press(page, "Recrawl")
    expect(page.locator(".chips > *")).to_have_text(["+ new@example.org", "− desk149@example.org"])

    open_view(page, "Crawls")
    page.get_by_text("More").click()
    press(page, "Delete")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No crawls yet")).to_be_visible()
    admin.close()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")


def test_a_table_gets_a_screen_from_its_declaration(library, new_page):
    page = new_page(library)
    open_view(page, "Links")
    expect(page.locator(".view[data-key=links] th")).to_have_text(["url", "target"])
    page.goto(f"{library.url}/#/sites")
    page.reload()
    expect(page.locator(".view[data-key=sites] tbody tr")).to_have_count(1)
    page.get_by_role("searchbox").fill("no such seed")
    page.keyboard.press("Enter")
    expect(page.locator(".view[data-key=sites]")).to_contain_text("Nothing matches")


def test_a_download_has_the_filter_and_order_of_the_screen(library, new_page):
    page = new_page(library)
    for asked, wanted in (("sort=email&descending=true", ["desk", "ann"]), ("q=ANN", ["ann"])):
        page.goto(f"{library.url}/#/contacts?{asked}")
        page.reload()
        expect(page.locator(".view[data-key=contacts] tbody tr")).to_have_count(len(wanted))
        page.get_by_text("Download", exact=True).click()
        with page.expect_download() as download:
            page.get_by_role("group", name="Contacts").get_by_role("button", name="CSV").click()
        rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
        assert [row["email"] for row in rows] == [f"{name}@example.org" for name in wanted]


def test_search_and_download_in_chinese(library, new_page):
    page = new_page(library, locale="zh-CN")
    open_view(page, "搜索")
    page.get_by_role("searchbox").wait_for()
    page.keyboard.press("/")
    page.keyboard.type("杭州")
    page.keyboard.press("Enter")
    expect(page.locator("mark")).to_have_text(["杭州"])
    page.get_by_role("link", name="绿茶的冲泡方法").click()
    expect(page.locator(".prose")).to_contain_text("龙井是中国著名的绿茶")

    open_view(page, "联系方式")
    page.get_by_text("下载", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("group", name="联系方式").get_by_role("button", name="CSV").click()
    assert download.value.suggested_filename == "default-emails.csv"
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert [row["email"] for row in rows] == ["ann@example.org", "desk@example.org"]

    press(page, "English")
    open_view(page, "Top words")
    page.locator(".bars").get_by_role("link", name="heron").click()
    expect(page.locator(".pager")).to_contain_text("1–3 of 3")
    press(page, "Sign out")
    page.get_by_label("Token").fill("stale")
    press(page, "Sign in")
    expect(page.locator(".toast")).to_contain_text("wrong")


def test_every_view_fits_a_phone_and_shows_hostile_text_as_text(library, new_page):
    page, hostile = new_page(library, viewport={"width": 360, "height": 740}), f"{library.site.url}/hostile"
    shown = {
        "overview": HOSTILE_TITLE,
        "pages": HOSTILE_TITLE,
        "search?q=onerror": HOSTILE_TITLE,
        f"page?url={hostile}": HOSTILE_TITLE,
        "keywords": "<img src=x",
        "contacts": "ann@example.org",
        "words": "heron",
        "broken": "http 404",
        "urls?reason=depth+limit": "/deeper",
        f"why?url={library.site.url}/deeper": "raise --depth",
        "why?url=javascript:window.hacked=1": "only http and https",
        "changes": "No changes",
        "crawls": "finished",
        "start": "What to crawl",
        "hosts": library.site.host,
        "proxies": "No proxies",
        "workers": "No broker answers",
    }
    for view, text in shown.items():
        page.goto(f"{library.url}/#/{view}")
        expect(page.locator(f".view[data-key={view.partition('?')[0]}]")).to_contain_text(text)
        assert page.locator("main img, main script").count() == 0
        assert page.evaluate("[window.hacked, document.documentElement.scrollWidth]") == [None, 360], view


def test_all_of_the_page_is_translated():
    chinese = (STATIC / "chinese.js").read_text()
    used = {text for path in STATIC.rglob("*.js") for text in re.findall(r'\bt\(\s*"([^"]+)"', path.read_text())}
    known = dict(re.findall(r'"([^"\n]+)": "([^"]+)"', chinese))
    assert len(used) > 100
    assert used - set(known) == set()
    for english, translated in known.items():
        assert sorted(re.findall(r"{\w+}", english)) == sorted(re.findall(r"{\w+}", translated))
